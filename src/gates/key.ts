import { StintError } from "../engine/stint-error.ts";
import { clock, within } from "../platform/clock.ts";
import type { Host } from "../platform/host.ts";
import { InOrder } from "../platform/in-order.ts";
import type { Watch } from "../platform/messages.ts";
import { callRun, type StartEnvelope } from "../tasks/protocol.ts";

const DELIVERY_LIMIT_MS = 20_000;

/** One idempotency or debounce key: which run stands for it, and until when. */
export class Key {
  readonly #claims = new InOrder();
  #holder: { runId: string; until: number } | undefined;

  constructor(private readonly host: Host) {
    this.#holder = host.storage.readJson("key");
  }

  get expiresAt(): number | null {
    return this.#claims.busy ? this.host.watchdog() : (this.#holder?.until ?? 0);
  }

  /** Returns the id of the run that stands for the key, once that run is stored. */
  claim(envelope: StartEnvelope): Promise<string> {
    return this.#claims.run(async () => {
      const { runId, options, watcher } = envelope.message;
      const until = clock.now() + (options.key?.keepMs ?? 0);
      const holder = this.#holder;

      // The run itself says whether it still counts. So a failure frees the key at once, with no message to lose.
      if (holder && (holder.runId === runId || holder.until > clock.now())) {
        await this.#stored(holder.runId);
        if (holder.runId === runId) return runId;
        if (await callRun(holder.runId, (run) => run.absorb(envelope))) {
          this.host.commit(() => {
            if (options.debounce) this.#hold({ ...holder, until });
            if (watcher)
              this.host.outbox.post(`run:${holder.runId}`, { message: { type: "watch", watcher } satisfies Watch });
          });
          return holder.runId;
        }
      }

      // One commit, so there is never a key without its run.
      this.host.commit(() => {
        this.#hold({ runId, until });
        this.host.outbox.post(`run:${runId}`, envelope);
      });
      await this.#stored(runId);
      return runId;
    });
  }

  #hold(holder: { runId: string; until: number }): void {
    this.#holder = holder;
    this.host.storage.writeJson("key", holder);
  }

  #stored(runId: string): Promise<void> {
    return within(DELIVERY_LIMIT_MS, () => this.host.outbox.taken(`run:${runId}`)).catch((cause) => {
      throw new StintError("unavailable", "The run for this key is not answering. Trigger it again shortly.", {
        cause,
      });
    });
  }
}
