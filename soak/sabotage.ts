import { readFileSync } from "node:fs";
import { resolve } from "node:path";

/** Ways to break a promise on purpose, in the bundle only: a file, a piece of its text, and what to put there. */
export const SABOTAGES = {
  /** 1: a message that waits behind a turn is acknowledged, and kept only in memory. */
  "lose-messages": ["src/chat/inbox.ts", ".from(inbox).orderBy(asc(position)).all()", ".from(inbox).all().slice(0, 0)"],
  /** 2: after a crash, what had succeeded is taken for cut off. */
  "forget-commits": [
    "src/engine/ledger.ts",
    "of store.entries()) this.#index(entry);",
    'of store.entries()) this.#index(entry.state === "succeeded" && entry.attempts ? { ...entry, state: "ready", seq: null } : entry);',
  ],
  /** 3: an approved tool that was cut off runs again. */
  "rerun-approved": ["src/engine/call.ts", 'call.onInterrupt !== "fail"', "true"],
  /** 3: every answer approves. */
  "ignore-denials": [
    "src/approvals/answering.ts",
    '{ status: approved ? "approved" : "denied"',
    '{ status: "approved"',
  ],
  /** 4: nothing wakes work that was cut off. */
  "no-watchdog": ["src/platform/runner.ts", "restedAt === null ? this.host.watchdog() : null", "null"],
  /** 5: clients are not told to drop the text of a failed attempt. */
  "keep-drafts": ["src/chat/turn/reply.ts", '[...ended, { type: "reset-step" }]', "ended"],
  /** 6: an idle chat polls. */
  "poll-when-idle": [
    "src/chat/chat.ts",
    "earliest(this.turn?.dueAt(),",
    "earliest(clock.now() + 3.6e6, this.turn?.dueAt(),",
  ],
  /** 7: recovery goes on past its budget. */
  overspend: ["src/engine/ledger.ts", "INTERRUPTION_BUDGET = 5", "INTERRUPTION_BUDGET = 9"],
  /** 8: events that the store does not take are dropped. */
  "drop-events": [
    "src/traces/tracer.ts",
    "dispatcher(writeEvents)",
    "dispatcher((events) => writeEvents(events).catch(() => {}))",
  ],
  /** 9: a replay that has left its path goes on. */
  "ignore-edits": ["src/engine/execution.ts", "this.path.judge(end)", "undefined"],
  /** 10: a history that the model refuses is not repaired. */
  "jam-chats": ["src/ai/attempts.ts", "isRefusal && rules.climb(", "false && rules.climb("],
  "exceed-limits": ["src/gates/limit.ts", "this.#queue.totals.held <", "this.#queue.totals.held - 1 <"],
  /** 11: calls at once do not see each other's reservations. */
  "ignore-reservations": ["src/budgets/books.ts", "return this.#reserved.get(scope) ?? 0;", "return 0;"],
  /** The last run to leave a queue keeps its slot. */
  "leak-slots": [
    "src/gates/limit.ts",
    "if (known) this.#queue.remove(known);",
    "if (known && this.#queue.totals.held + this.#queue.totals.waiting > 1) this.#queue.remove(known);",
  ],
};

export function sabotaged(name) {
  const [file, before, after] = SABOTAGES[name];
  const text = readFileSync(file, "utf8");
  if (!text.includes(before))
    throw new Error(`${file} no longer has \`${before}\`. Update "${name}" in soak/sabotage.ts.`);
  return { path: resolve(file), contents: text.replace(before, after) };
}

/** An esbuild plugin. */
export function sabotaging(name) {
  const { path, contents } = sabotaged(name);
  const load = (file) => (file.path === path ? { contents, loader: "ts" } : undefined);
  return { name: "sabotage", setup: (build) => build.onLoad({ filter: /\.ts$/ }, load) };
}
