import { figure } from "../compare.ts";
import { cpuMs } from "../probes.ts";
import { runSteps } from "../runs.ts";

/** Dollars for a million on Workers Paid, past what the plan includes, in December 2026. */
const PRICES = {
  rowsWritten: 1,
  rowsRead: 0.001,
  requests: 0.15,
  gbSeconds: 12.5,
  workerRequests: 0.3,
  cpuMs: 0.02,
  queueMessages: 1.2,
};
const GB_IN_AN_OBJECT = 0.128;
const SOCKET_MESSAGES_IN_A_REQUEST = 20;

/** What one turn or step uses, and so what a million cost. One at a time, so that none is kept awake by another. */
export async function bill(lab) {
  const stint = await lab.start("stint", { counted: true });
  const chat = stint.chat();
  await chat.turn(20);
  await runSteps(lab, stint, { steps: 100, runOn: "consumer" });

  const turn = () => chat.turn(500, { perSecond: 100 });
  const rows = [line("Turns of 500 tokens, in 5 s", 1, await stint.usageOf(turn))];
  chat.close();

  for (const [steps, runOn, title] of [
    [3, "object", "Steps, 3 to a run"],
    [500, "object", "Steps, 500 to a run"],
    [500, "consumer", "The same, in a consumer"],
  ]) {
    const outside = { workerRequests: 1, ...(runOn === "consumer" && { queueMessages: 1 }) };
    const usage = await stint.usageOf(async () => {
      const before = cpuMs(stint.runtime);
      await runSteps(lab, stint, { steps, runOn });
      // The consumer's share cannot be told from the objects', so it is charged for all of it.
      if (runOn === "consumer") outside.cpuMs = cpuMs(stint.runtime) - before;
    });
    rows.push(line(title, steps, usage, outside));
  }
  return { bill: rows };
}

function line(title, count, { chat, run, traces }, outside = {}) {
  const own = { ...billable(chat.rowsWritten > 0 ? chat : run), ...outside };
  const dollars = (used) => {
    const total = Object.entries(PRICES).reduce((sum, [unit, price]) => sum + (used[unit] ?? 0) * price, 0);
    return `$${(total / count).toFixed(2)}`;
  };
  const [rowsWritten, requests, awakeMs] = [own.rowsWritten, own.requests, own.awakeMs].map((total) =>
    figure(total / count),
  );
  return [
    title,
    rowsWritten,
    requests,
    `${awakeMs} ms`,
    dollars(own),
    figure(traces.rowsWritten / count),
    dollars(billable(traces)),
  ];
}

function billable(usage) {
  const requests = usage.requests + usage.socketMessages / SOCKET_MESSAGES_IN_A_REQUEST;
  return { ...usage, requests, gbSeconds: (usage.awakeMs / 1000) * GB_IN_AN_OBJECT };
}
