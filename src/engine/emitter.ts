import type { Clock } from "./clock.ts";
import { digest } from "./ids.ts";
import type { Note, Snapshot, Write } from "./journal.ts";
import { counter, type Emitter, type Scope } from "./scope.ts";

const MAX_LOG_LINES = 10_000;
const TOO_MANY_LINES = `This function has logged ${MAX_LOG_LINES} lines and spans. The rest are dropped.`;

interface Context {
  clock: Clock;
  send(write: Write): void;
  attempts(key: string): number;
  /** Whether the function is waiting for a durable call. */
  outstanding?(): boolean;
}

/** Logs, spans and effects have no entries. Outside steps they come in the same order on every pass, so a count tells which are new. */
export function createEmitter(snapshot: Snapshot, { clock, send, attempts, outstanding }: Context): Emitter {
  const pass = crypto.randomUUID();
  const counts = { logged: 0, emitted: 0, lines: 0, marks: 0, calls: 0 };
  const countSpan = counter();
  const deferred: (() => void)[] = [];

  const place = ({ step, within }: Partial<Scope>) => ({
    step: step ? { key: step.key, attempt: step.attempt } : null,
    within: within ?? null,
    startedAt: clock.now(),
  });
  const inStep = ({ step }: Scope) => step && `${step.key}@${step.attempt}:${step.count("\0note")}`;
  const warn = (id: string, name: string, where: Partial<Note> = {}) => {
    const attributes = { level: "warn", ...where.attributes };
    send({ op: "note", note: { ...place({}), ...where, id, kind: "log", name, status: "ok", attributes } });
  };
  /** `counted` tells the two notes of one span from two lines. */
  const once = (note: Note, counted: boolean) => {
    const ordinal = note.step ? undefined : ++counts.logged;
    if (ordinal !== undefined && ordinal <= snapshot.logged) return;
    if (counted && ++counts.lines === MAX_LOG_LINES + 1) warn("\0full", TOO_MANY_LINES);
    if (!counted || counts.lines <= MAX_LOG_LINES) send({ op: "note", note, ordinal });
  };

  return {
    log(scope, name, attributes) {
      // A retry of the function may say something else in the same place. If it says the same, that is one line.
      const id = inStep(scope) ?? `${counts.logged}:${digest(JSON.stringify([name, attributes]))}`;
      once({ ...place(scope), id, kind: "log", name, status: "ok", attributes }, true);
    },

    span(scope, kind, name, attributes) {
      const note = { ...place(scope), id: inStep(scope) ?? `${name}#${countSpan(name)}`, kind, name };
      once({ ...note, status: "running", attributes }, true);
      const dropped = counts.lines > MAX_LOG_LINES;
      return { id: note.id, end: (status, attributes) => once({ ...note, status, attributes }, dropped) };
    },

    modelCall(scope, name) {
      const note = { ...place(scope), id: `${pass}:${++counts.calls}`, kind: "llm", name } as const;
      // So that it is counted even if a crash cuts it off.
      send({ op: "note", note: { ...note, status: "running", attributes: {} } });
      return (status, attributes) => send({ op: "note", note: { ...note, status, attributes } });
    },

    flag: (key, message, attributes) =>
      warn(`${key}!`, message, { attributes, step: attempts(key) > 0 ? { key, attempt: attempts(key) } : null }),

    whenReplayable: (callback) => void (outstanding?.() ? callback() : deferred.push(callback)),

    onCall() {
      while (deferred.length > 0) deferred.shift()?.();
    },

    tell: (effect) => send({ op: "tell", effect }),

    emit(effect, { repeat }) {
      const ordinal = repeat ? undefined : ++counts.emitted;
      if (ordinal !== undefined && ordinal <= snapshot.emitted) return;
      send({ op: "emit", effect, pass, number: ++counts.marks, ordinal });
    },
  };
}
