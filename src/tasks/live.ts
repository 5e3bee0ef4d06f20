import { toPublicError } from "../ai/public-errors.ts";
import { SELF } from "../engine/journal.ts";
import { type Json, toJson } from "../engine/json.ts";
import { currentScope, type Scope } from "../engine/scope.ts";
import { type KeyOption, keyFor } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { encode } from "../engine/values.ts";
import type { FeedMessage } from "./feed.ts";
import { checkMetadata } from "./options.ts";

/** Each flush is a billed row. */
const FLUSH_MS = 50;

function inRun(what: string, name: string): Scope {
  const scope = currentScope();
  if (!scope?.caller.context.address.startsWith("run:")) {
    throw new StintError("invalid_call", `${what} only works inside a task. Move it into a task's run().`);
  }
  if (typeof name === "string" && name.length > 0 && name.length <= 256) return scope;
  throw new StintError("invalid_call", `${what} takes a name of 1 to 256 characters, not ${quote(String(name))}.`);
}

function emit({ caller, step }: Scope, message: FeedMessage, value: Json, repeat = step !== undefined): void {
  caller.emitter.emit({ to: SELF, message, value: encode(value, "A chunk or a metadata value") }, { repeat });
}

function change(op: (FeedMessage & { type: "metadata" })["op"], key: string, operand: unknown): void {
  emit(inRun(`metadata.${op}()`, key), { type: "metadata", op, key }, checkMetadata(operand));
}

/** The current run's progress, for whoever reads or follows it. Outside steps, a replay does not repeat a change. */
export const metadata = {
  set: (key: string, value: unknown): void => change("set", key, value),
  del: (key: string): void => change("del", key, null),
  increment(key: string, by = 1): void {
    if (!Number.isFinite(by)) throw new StintError("invalid_call", `metadata.increment() takes a number, not ${by}.`);
    change("increment", key, by);
  },
  append: (key: string, value: unknown): void => change("append", key, value),
};

/** A model's whole stream has a part for its failure, and a public token may be following. */
function asChunk(chunk: unknown): Json {
  const { error } = Object(chunk);
  return toJson(error instanceof Error ? { ...(chunk as object), error: toPublicError(error) } : chunk);
}

/** The current run's named output streams. */
export const streams = {
  append(name: string, chunk: unknown): void {
    emit(inRun("streams.append()", name), { type: "stream", name, source: "append" }, [asChunk(chunk)]);
  },

  /**
   * Sends on everything from `source`, such as `streamText(…).textStream`. If a crash or a retry cuts it off, it begins
   * again with `reset`, which tells subscribers to drop what they had from this source. Once finished, it is not sent again.
   */
  async pipe(name: string, source: AsyncIterable<unknown>, options: KeyOption = {}): Promise<void> {
    const scope = inRun("streams.pipe()", name);
    const { caller, step, activity } = scope;
    const key = step ? `${step.key}/${name}#${step.count(name)}` : keyFor(scope, `stream:${name}`, options);
    if (caller.has(key)) {
      // Still read, since reading it may make durable calls, which must take the same keys as before.
      for await (const _ of source);
    } else {
      const message: FeedMessage = { type: "stream", name, source: key };
      const chunks: Json[] = [];
      let cancelFlush: (() => void) | undefined;
      const flush = () => {
        cancelFlush?.();
        cancelFlush = undefined;
        if (chunks.length > 0) emit(scope, message, chunks.splice(0), true);
      };
      emit(scope, { ...message, reset: true }, [], true);
      try {
        for await (const chunk of source) {
          chunks.push(asChunk(chunk));
          cancelFlush ??= caller.clock.after(FLUSH_MS, flush);
        }
      } finally {
        flush();
      }
    }
    if (!step) await caller.call({ kind: "stream", name, key, decide: () => ({ value: undefined }) }, activity);
  },
};
