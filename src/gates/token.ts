import { preview, previewError } from "../engine/json.ts";
import { StintError } from "../engine/stint-error.ts";
import { decode, type Encoded, encodeError } from "../engine/values.ts";
import { clock } from "../platform/clock.ts";
import type { Address, Watcher } from "../platform/context.ts";
import type { Host } from "../platform/host.ts";
import { retentionMs } from "../platform/retention.ts";
import { type Outcome, tellWatchers, unwatch, watch } from "../platform/watchers.ts";

export interface TokenState {
  status: "WAITING" | "COMPLETED" | "TIMED_OUT";
  timeoutAt: number;
  endedAt: number | null;
}

export function tokenNotFound(): StintError {
  return new StintError(
    "token_not_found",
    "There is no such token. Use the id from wait.createToken(), before its retention ends or its run or chat is erased.",
  );
}

/** One waitpoint token. Its first value stands, whether it comes before, during or after a wait. Call inside a commit. */
export class Token {
  #state: TokenState | undefined;

  constructor(private readonly host: Host) {
    this.#state = host.storage.readJson("token");
  }

  get state(): TokenState | undefined {
    return this.#state;
  }

  get expiresAt(): number | null {
    if (!this.#state) return 0;
    return this.#state.endedAt === null ? null : this.#state.endedAt + retentionMs();
  }

  dueAt(): number | null {
    return this.#state?.status === "WAITING" ? this.#state.timeoutAt : null;
  }

  create(timeoutAt: number): void {
    if (!this.#state) this.#store({ status: "WAITING", timeoutAt, endedAt: null });
  }

  wake(): void {
    if ((this.dueAt() ?? Number.POSITIVE_INFINITY) <= clock.now()) this.#end("TIMED_OUT");
  }

  complete(output: Encoded): void {
    this.wake();
    if (this.#state?.status !== "WAITING") return;
    this.host.storage.write("output", output);
    this.#end("COMPLETED");
  }

  watch(watcher: Watcher): void {
    watch(this.host, watcher, this.#state?.status === "WAITING" ? undefined : this.#outcome());
  }

  /** With the run or chat that made it. Anyone else who waits for it is told that it is gone. */
  erase(from: Address): void {
    this.#state = undefined;
    for (const name of ["token", "output"]) this.host.storage.delete(name);
    unwatch(this.host, from);
    tellWatchers(this.host, () => this.#outcome());
  }

  #end(status: TokenState["status"]): void {
    this.#store({ ...(this.#state as TokenState), status, endedAt: clock.now() });
    tellWatchers(this.host, () => this.#outcome());
  }

  #outcome(): Outcome {
    const value = this.host.storage.read("output");
    if (value) return { ok: true, value, attributes: { output: preview(decode(value), "output") } };
    const error = this.#state ? new StintError("timed_out", "The token was not completed in time.") : tokenNotFound();
    return { ok: false, value: encodeError(error), attributes: { error: previewError(error) } };
  }

  #store(state: TokenState): void {
    this.#state = state;
    this.host.storage.writeJson("token", state);
  }
}
