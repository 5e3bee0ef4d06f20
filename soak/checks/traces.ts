const RULE = "a trace is not whole";

/** `spans` is the trace of a chat or of a run that has no parent, and `callsAt` the ledger's calls by address. */
export function checkTrace(ledger, address, spans, callsAt) {
  const ids = new Set(spans.map(({ id }) => id));
  const broken = spans.filter(({ status, parentId }) => status === "running" || (parentId && !ids.has(parentId)));
  ledger.require(spans.length > 0 && broken.length === 0, RULE, address, broken);

  for (const [owner, own] of Map.groupBy(spans, ({ runId }) => (runId ? `run:${runId}` : address))) {
    const calls = callsAt.get(owner) ?? [];
    callsAt.delete(owner);
    for (const kind of ["step", "tool", "llm"]) {
      const ofKind = (items) => items.filter((item) => item.kind === kind);
      checkAttempts(ledger, owner, ofKind(own), ofKind(calls));
    }
  }
}

/** An attempt is counted before it starts, so each execution has a span, and the committed one's has its result. */
function checkAttempts(ledger, address, spans, calls) {
  ledger.require(spans.length >= calls.length, RULE, address, { spans, executions: calls.length });
  const results = spans
    .filter(({ status }) => status === "ok")
    .map(({ attributes }) => JSON.stringify(attributes.output ?? attributes["gen_ai.output.messages"]));
  ledger.witness(results);

  for (const { receipt, committed, attempt, key, kind } of calls) {
    // A step that each release renames has the release in its name.
    const mine = ({ name, attributes }) =>
      key.endsWith(`/${name.replace(/-\d$/, "")}`) && attributes.attempt === attempt;
    const shown = results.filter((result) => result?.includes(receipt)).length;
    const traced = (!committed || shown === 1) && (kind !== "step" || spans.some(mine));
    ledger.require(traced, RULE, address, { receipt, spans });
  }
}
