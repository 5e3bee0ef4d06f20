import { approvalKey, batchOf, type Entry, isSettled } from "./journal.ts";

/**
 * The entries that a retry makes again: the failures that ended the function, and the waits that were let go of then.
 * A failure that the function caught and got past stands, since what it did next depends on it.
 */
export function toReopen(entries: Entry[], culprit: string | undefined): Entry[] {
  const keys = new Set(entries.map(({ key }) => key));
  const settled = entries.filter(isSettled).sort((a, b) => Number(a.seq) - Number(b.seq));
  const abandoned = entries.filter(({ state, kind }) => state === "waiting" && kind !== "wait");
  // A tool's error went to the model, and an approval allows one execution.
  const mayRunAgain = ({ key, kind, state }: Entry) =>
    state === "failed" &&
    kind !== "tool" &&
    !keys.has(approvalKey(key)) &&
    (key === culprit || (kind !== "approval" && kind !== "token"));
  return [...lastWords(settled, culprit, settled.length < entries.length).filter(mayRunAgain), ...abandoned];
}

/** What a retry need not ask for: the calls that it reopens, which a fix may drop, and what their failure led to. */
export function toSetAside(entries: Entry[], reopened: Entry[]): Entry[] {
  const [failure] = reopened.filter(isSettled);
  const answered = ({ askedAfter, position }: Entry) =>
    failure && (askedAfter === undefined ? position > failure.position : askedAfter >= Number(failure.seq));
  return [...reopened, ...entries.filter(answered)];
}

/** The completions that the function ended on. */
function lastWords(settled: Entry[], culprit: string | undefined, movedOn: boolean): Entry[] {
  const thrown = settled.findIndex(({ key }) => key === culprit);
  if (thrown !== -1) return settled.slice(thrown);
  if (movedOn) return [];

  // It threw an error of its own, most likely about what it had just been told.
  const last = settled.at(-1);
  if (last?.kind === "item")
    return settled.filter(({ kind, key }) => kind === "item" && batchOf(key) === batchOf(last.key));
  return settled.slice(settled.findLastIndex(({ state }) => state === "succeeded") + 1);
}
