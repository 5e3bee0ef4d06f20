import { type ApprovalResource, answerBody, approvalListQuery, approvalResource } from "../approvals/resources.ts";
import { inProcess } from "../capability/in-process.ts";
import { operation } from "../capability/operation.ts";
import { requireAllowed } from "../capability/veto.ts";
import { answerChatApproval } from "../chat/calls.ts";
import { journaled } from "../engine/step.ts";
import { type Page, pageOf } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { OPERATOR } from "../platform/principal.ts";
import { confine } from "../platform/tenant.ts";
import { callRun } from "../tasks/protocol.ts";
import { listApprovals } from "../traces/lists.ts";

type Place = { chatId: string | null; runId?: string | null } | { chatId?: string | null; runId: string | null };

export const approvalOperations = {
  /** From the trace store, which may lag by a second or two. */
  list: operation({
    route: "GET /v1/approvals",
    summary: "List the approvals of chats and runs, by default the pending ones",
    access: { role: "viewer", confined: true },
    query: approvalListQuery,
    response: pageOf(approvalResource),
    handle: ({ input, principal }) => listApprovals(confine(principal, input)) as Promise<Page<ApprovalResource>>,
  }),
};

/** The approvals of chats and of runs. */
export const approvals = {
  ...inProcess("approvals", approvalOperations),

  /** Answers as an operator. An approval from a list, a chat or a run can be passed as it is. */
  answer: (
    { id, chatId, runId, requestedAt }: { id: string; requestedAt?: string } & Place,
    answer: { approved: boolean; reason?: string; actor?: string },
  ): Promise<ApprovalResource> =>
    journaled("approvals.answer", () => {
      requireAllowed("answer an approval");
      const given = { id, ...checkInput(answerBody, { requestedAt, ...answer }) };
      return runId
        ? callRun(runId, (run) => run.answerApproval(OPERATOR, given))
        : answerChatApproval(OPERATOR, chatId ?? "", given);
    }),
};
