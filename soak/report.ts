import { FAULT_KINDS } from "./faults.ts";

const time = (at) => new Date(at).toISOString().slice(11, 23);

/** Adds one deployment's figures to those of the whole run. */
export function addCounts(total, { counts, calls }) {
  const all = [...calls.values()];
  const figures = {
    ...counts,
    "calls: of models": all.filter(({ kind }) => kind === "llm").length,
    "calls: of side effects": all.filter(({ kind }) => kind !== "llm").length,
    "calls: proved committed": all.filter(({ committed }) => committed).length,
    "calls: repeats of uncommitted ones": all.length - new Set(all.map(({ key }) => key)).size,
    refunds: all.filter(({ key }) => key.endsWith("/refund")).length,
  };
  for (const [name, count] of Object.entries(figures)) total[name] = (total[name] ?? 0) + count;
}

export function table(counts) {
  const rows = [
    ...FAULT_KINDS.map((kind) => [kind, counts[kind] ?? 0]),
    ["faults in all", FAULT_KINDS.reduce((sum, kind) => sum + (counts[kind] ?? 0), 0)],
    [],
    ...Object.entries(counts)
      .filter(([name]) => !FAULT_KINDS.includes(name))
      .sort(),
  ];
  return rows.map(([name = "", count = ""]) => `${name.padEnd(42)}${String(count).padStart(6)}`.trimEnd()).join("\n");
}

/** In order of time: the calls and notes that mention one of `names`, or all of them. */
export function history({ calls, diary }, names = [""]) {
  const described = [...calls.values()].map(({ at, key, address, receipt, attempt, answeredAt, committed }) => {
    const fate = answeredAt ? `answered at ${time(answeredAt)}` : "not answered";
    const which = `${attempt ? `, attempt ${attempt}` : ""}: ${receipt}`;
    return { at, text: `${key} in ${address}${which}, ${fate}${committed ? ", committed" : ""}` };
  });
  const events = [...described, ...diary].sort((a, b) => a.at - b.at);
  const mentions = ({ text }) => names.some((name) => text.includes(name));
  return events
    .slice(Math.max(events.findIndex(mentions), 0))
    .filter((event) => mentions(event) || /^FAULT (SIGKILL|swap|trace store|upgrade|runner)/.test(event.text))
    .map(({ at, text }) => `${time(at)} ${text}`);
}

export function describe(ledger, { rule, about = "", details }) {
  // The whole job, and every object that it involved.
  const job = String(about)
    .replace(/^(run:|chat:|\/v1\/\w+\/)/, "")
    .split("/")[0];
  const related = [...ledger.calls.values()].filter(
    ({ key, address }) => key.startsWith(`${job}/`) || address.endsWith(job),
  );
  const lines = history(ledger, [job, ...new Set(related.map(({ address }) => address.split(":")[1]))]);
  return [`VIOLATION: ${rule}: ${about}`, JSON.stringify(details) ?? "", ...lines.slice(-60)].join("\n");
}
