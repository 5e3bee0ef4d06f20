import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import type { Approval } from "../../client/index.ts";
import { stint } from "../connection.ts";
import { Failure } from "../failure.ts";
import { plain, state, when } from "../format.ts";
import { jsonObject, word } from "../input.ts";
import { stdout } from "../terminal.ts";
import { fields, limitOption, list, show, take, tenantColumn } from "../views.ts";

const LOOKS = 3;

export function addApprovals(program: Command): void {
  const approvals = program.command("approvals").description("list, approve and deny what waits for a person");

  approvals
    .command("list", { isDefault: true })
    .description("the pending ones")
    .option("--status <status>", "approved, denied, expired or superseded, instead", word<Approval["status"]>)
    .option("--tenant <id>")
    .option("--run <id>")
    .option("--chat <id>")
    .addOption(limitOption())
    .action(({ limit, status, tenant, run, chat }) =>
      list(
        `${status ?? "pending"} approvals`,
        take(limit, (page) => stint().approvals.list({ status, tenant, runId: run, chatId: chat, ...page })),
        (approval, _, approvals) => ({
          ID: approval.id,
          ...tenantColumn(approval, approvals),
          FOR: approval.toolName,
          ASKED: when(approval.requestedAt),
          ...(status && { BY: approval.actor }),
          INPUT: JSON.stringify(approval.input),
        }),
      ),
    );

  approvals
    .command("show <id>")
    .description("one approval; while it is pending, with the whole of its input")
    .action((id) =>
      show(find(id).then(withWholeInput), (approval) =>
        fields({
          Approval: approval.id,
          For: approval.toolName,
          Status: state(approval.status),
          Chat: approval.chatId,
          Run: approval.runId,
          Asked: approval.requestedAt,
          Expires: approval.expiresAt,
          By: approval.actor,
          Reason: approval.reason,
          Input: plain(approval.input, 2),
        }),
      ),
    );

  for (const verb of ["approve", "deny"] as const) {
    approvals
      .command(`${verb} <id>`)
      .description(verb === "approve" ? "let it go ahead" : "turn it down")
      .option("--reason <text>", "kept with the answer")
      .option(
        "--as <json>",
        "answer for a person, if they may: { subject, tenant, claims }",
        (text) => jsonObject("--as")(text) as unknown as { subject: string },
      )
      .option("--run <id>", "the run that asks, which saves looking for it")
      .addOption(new Option("--chat <id>", "or the chat").conflicts("run"))
      .action(async (id, { reason, as, run, chat }) => {
        const approval = run || chat ? { id, runId: run, chatId: chat } : await find(id);
        await show(stint().approvals.answer(approval, { approved: verb === "approve", reason, as }), (answered) =>
          stdout.line(state(answered.status), ` ${answered.toolName} ${JSON.stringify(answered.input) ?? ""}`),
        );
      });
  }
}

/** An approval is reached through its run or chat, which only the lists can tell, and they lag. */
async function find(id: string): Promise<Approval> {
  const { approvals } = stint();
  for (let look = 0; look < LOOKS; look++) {
    if (look > 0) await sleep(1000);
    const [approval] = (await approvals.list({ id })).data;
    if (approval?.id === id.trim()) return approval;
  }
  throw new Failure(
    "failed",
    `No pending or recent approval has the id "${id}". \`stint approvals\` lists them.`,
    "approval_not_found",
  );
}

/** A list has the trace store's copy of the input, which may be cut or redacted. Its run or chat has what would execute. */
async function withWholeInput(listed: Approval): Promise<Approval> {
  const { id, status, chatId, runId } = listed;
  if (status !== "pending" || "canAnswer" in listed) return listed; // a manager's list has the whole input
  const { chats, runs } = stint();
  const { pendingApprovals } = await (chatId ? chats.retrieve(chatId) : runs.retrieve(runId as string));
  return pendingApprovals.find((pending) => pending.id === id) ?? listed;
}
