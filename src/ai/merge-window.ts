const SHORTEST_MS = 16;
const LONGEST_MS = 200;
/** `streamText` spends about 1 ms on a part, so this leaves most of the thread for everything else. */
const SPACING_MS = 4;

let lastEndsAt = 0;

/**
 * How long a stream should merge its next deltas. The streams in an isolate share one thread, so their windows end in
 * turn: a few streams each get the shortest, and a crowd gets longer ones rather than fall behind its models.
 */
export function nextWindowMs(now: number): number {
  const ms = Math.min(Math.max(lastEndsAt + SPACING_MS - now, SHORTEST_MS), LONGEST_MS);
  lastEndsAt = now + ms;
  return ms;
}
