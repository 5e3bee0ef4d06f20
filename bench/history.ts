// A made-up history for the trace store. Each visit is a chat turn that calls a subtask, and has ten spans.
import { digest } from "../src/engine/ids.ts";
import { chatPath, runPath, spanId, turnPath } from "../src/traces/paths.ts";

export const SPANS_IN_A_VISIT = 10;
export const VISITS_IN_A_DAY = 3000;
const TURNS_IN_A_CHAT = 5;

/** Visit 0 is at `now`, and higher numbers are older. */
export function eventsOf(visit, now) {
  const at = Math.round(now - (visit * 86_400_000) / VISITS_IN_A_DAY);
  const chat = Math.floor(visit / TURNS_IN_A_CHAT);
  const [chatId, turnId, runId] = [`chat-${chat}`, `turn-${visit}`, `run-${visit}`];
  const [owner, tag, task] = [`user-${chat % 5}`, `tenant-${chat % 7}`, `task-${visit % 5}`];
  const failed = visit % 50 === 0;
  const shared = { chatId, turnId, owner, tags: [tag], traceId: digest(turnId).slice(0, 32), evalId: null };
  const turn = { ...shared, source: chatId, path: turnPath(chatId, visit), runId: null, task: null, agent: "support" };
  const run = { ...shared, source: runId, path: runPath(runId, at, turn.path), runId, task, agent: null };
  const error = failed ? { name: "Error", message: `Order ${visit} is closed` } : null;
  const failure = { error, fingerprint: digest(`${visit % 1000}`).slice(0, 16) };
  const call = {
    "gen_ai.provider.name": "openai",
    "gen_ai.input.messages": [{ role: "user", parts: [{ type: "text", content: "word ".repeat(40) }] }],
    "gen_ai.output.messages": [{ role: "assistant", parts: [{ type: "text", content: "word ".repeat(60) }] }],
    "gen_ai.usage.input_tokens": 900,
    "gen_ai.usage.output_tokens": 60,
    "gen_ai.usage.cost": 0.001,
  };
  const model = `model-${visit % 3}`;
  const spans = [
    [turn, "turn", "support", {}],
    [turn, "llm", model, call],
    [turn, "subtask", task, { runId }],
    [run, "run", task, failed ? failure : {}],
    [run, "step", "load", { attempt: 1, output: { visit } }],
    [run, "log", `Loaded order ${visit}`, { level: "info", fields: { owner } }],
    [run, "llm", model, call],
    [run, "step", "save", { attempt: 1 }],
    [turn, "tool", "refund", { input: { visit } }],
    [turn, "llm", model, call],
  ].map(([site, kind, name, attributes], position) => ({
    table: "spans",
    row: {
      ...{ ...site, kind, name, attributes, position, revision: 1, deployment: null, id: spanId(visit, position) },
      parentId: position === 0 ? null : spanId(visit, 0),
      status: attributes.error ? "error" : "ok",
      startedAt: at + position,
      endedAt: at + position + 200 + (visit % 700),
    },
  }));

  const row = (table, site, fields) => ({ table, row: { ...site, revision: 1, createdAt: at, ...fields } });
  const status = failed ? "FAILED" : "COMPLETED";
  return [
    ...spans,
    row("runs", run, { id: runId, version: 1, status, error, startedAt: at, finishedAt: at + 900 }),
    row("tags", run, { id: runId, tag }),
    row("approvals", turn, { id: turnId, toolName: "refund", status: visit % 100 ? "approved" : "pending" }),
    row("chats", turn, { id: chatId, path: chatPath(chatId), metadata: {}, status: "idle", updatedAt: at }),
    row("chatTags", turn, { id: chatId, tag }),
  ];
}
