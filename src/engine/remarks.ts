import type { Clock } from "./clock.ts";
import type { Snapshot, Write } from "./journal.ts";
import type { Remarks } from "./scope.ts";

const MAX_LOG_LINES = 10_000;

/** Remarks have no entries. Outside steps they come in the same order on every pass, so a count tells which are new. */
export function createRemarks(
  snapshot: Snapshot,
  { clock, send, attempts }: { clock: Clock; send(write: Write): void; attempts(key: string): number },
): Remarks {
  const pass = crypto.randomUUID();
  const counts = { logged: 0, emitted: 0, lines: 0, marks: 0 };
  return {
    log(message, attributes, step) {
      const ordinal = step ? undefined : ++counts.logged;
      if ((ordinal !== undefined && ordinal <= snapshot.logged) || ++counts.lines > MAX_LOG_LINES) return;
      const id = step ? `${step.key}@${step.attempt}:${step.count("\0log")}` : String(ordinal);
      const within = step ? { key: step.key, attempt: step.attempt } : null;
      send({ op: "log", line: { id, within, at: clock.now(), message, attributes }, ordinal });
    },

    flag(key, message) {
      const within = { key, attempt: attempts(key) };
      send({ op: "log", line: { id: `${key}!`, within, at: clock.now(), message, attributes: { level: "warn" } } });
    },

    tell: (effect) => send({ op: "tell", effect }),

    emit(effect, { repeat }) {
      const ordinal = repeat ? undefined : ++counts.emitted;
      if (ordinal !== undefined && ordinal <= snapshot.emitted) return;
      send({ op: "emit", effect, pass, number: ++counts.marks, ordinal });
    },
  };
}
