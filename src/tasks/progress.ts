import { SELF } from "../engine/journal.ts";
import { type Json, toJson } from "../engine/json.ts";
import { currentScope, type Scope } from "../engine/scope.ts";
import { StintError } from "../engine/stint-error.ts";
import { decode, type Encoded, encode } from "../engine/values.ts";
import type { ShownIn } from "../platform/context.ts";
import type { Host } from "../platform/host.ts";
import { type Progress, sendMessages } from "../platform/messages.ts";

export const MAX_PROGRESS_CHARACTERS = 1_000_000;

/** With `repeat`, a replay reports it again. */
export function reportProgress(scope: Scope, output: Json, { repeat }: { repeat: boolean }): void {
  if (!scope.caller.context.shownIn?.progress) return;
  scope.caller.emitter.emit({ to: SELF, message: { type: "progress" }, value: encode(output, "Progress") }, { repeat });
}

/** A run's `progress`. It keeps the run's scope, since a callback may have lost the ambient one. */
export function progressIn(scope: Scope): (value: unknown) => void {
  return (value) => {
    const output = toJson(value);
    if (JSON.stringify(output).length > MAX_PROGRESS_CHARACTERS) {
      throw new StintError("too_large", "progress() takes at most 1,000,000 characters of JSON. Report less.");
    }
    reportProgress(scope, output, { repeat: currentScope()?.step !== undefined });
  };
}

/** Passes a run's progress to the chat whose tool it is: one call at a time, and only the latest. */
export class ProgressRelay {
  #latest: Encoded | undefined;
  #sending = false;

  constructor(
    private readonly host: Host,
    private readonly shownIn: ShownIn | undefined,
  ) {}

  show(value: Encoded): void {
    const { host, shownIn } = this;
    this.#latest = value;
    if (this.#sending || !shownIn) return;
    this.#sending = true;
    host.after(() => host.background(this.#send(shownIn)));
  }

  async #send({ address, journalId, key }: ShownIn): Promise<void> {
    while (this.#latest) {
      const message: Progress = { type: "progress", journalId, key, output: decode(this.#latest) as Json };
      this.#latest = undefined;
      await sendMessages(address, [{ message }]).catch(() => {});
    }
    this.#sending = false;
  }
}
