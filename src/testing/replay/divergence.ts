import { toJson } from "../../engine/json.ts";

/** A replay did not do what the pass before it did, or could fail to. */
export class ReplayError extends Error {
  override name = "ReplayError";
}

export function divergence(subject: string, what: string): ReplayError {
  return new ReplayError(
    `A replay of ${subject} ${what}\nCode outside steps runs again on every replay, and must do the same each time. Move Math.random(), Date.now(), I/O and changing variables into a step, and use what the step returns.`,
  );
}

export function unorderedCalls(subject: string, name: string): ReplayError {
  return new ReplayError(
    `In ${subject}, concurrent branches each call ${JSON.stringify(name)} after awaiting something that is not durable, such as a fetch or a timer. Calls of one name are told apart only by their order, so on a replay they could swap results.\nMove that await into a step, or give each call its own name or key.`,
  );
}

/** A value as text, to compare. One that cannot be read is left for the engine to refuse. */
export function fingerprint(value: unknown): string {
  try {
    return JSON.stringify(toJson(value));
  } catch {
    return "[unreadable]";
  }
}

/** Shows two fingerprints around the place where they part. */
export function difference(before: string, now: string): string {
  let at = 0;
  while (at < before.length && before[at] === now[at]) at++;
  const [from, to] = [Math.max(at - 60, 0), at + 60];
  const excerpt = (text: string) => `${from > 0 ? "…" : ""}${text.slice(from, to)}${to < text.length ? "…" : ""}`;
  return `\n  before: ${excerpt(before)}\n  replay: ${excerpt(now)}`;
}
