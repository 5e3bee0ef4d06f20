import { type Duration, toMilliseconds } from "../engine/duration.ts";
import { StintError } from "../engine/stint-error.ts";
import { setting } from "./config.ts";

export interface RetentionOptions {
  /** How long traces, finished runs, tokens, and the tombstones of erased chats are kept. Default 30 days. */
  retention?: Duration;
}

export const retentionMs = setting(["retention"], ({ retention = "30d" }: RetentionOptions) => {
  const ms = toMilliseconds(retention);
  if (ms >= 60_000) return ms;
  throw new StintError(
    "invalid_definition",
    "retention must be at least a minute, or a run could not be read when it ends.",
  );
});
