import type { Json } from "../engine/json.ts";
import type { Auth } from "../platform/context.ts";

export interface RunContext {
  run: { id: string; tags: string[] };
  task: { id: string; version: number };
  /** From 1. Counts retries of the whole run, not replays. */
  attempt: { number: number };
  /** Whoever triggered it, or sent the chat message that led to it. */
  auth: Auth;
  /** From the chat message that led to it. */
  clientData: Json | undefined;
}

export interface RunArguments {
  ctx: RunContext;
  /** Aborted when the run is cancelled, out of time, or over. */
  signal: AbortSignal;
  /** If the run is a tool in a chat, shows this as the tool's preliminary output. Otherwise it does nothing. */
  progress(value: unknown): void;
}

/** A capability's task, as `ownTask` makes it. Its id begins with `$`, so no client can trigger it. */
export interface OwnTask {
  id: string;
  run(payload: unknown, args: RunArguments): unknown;
}
