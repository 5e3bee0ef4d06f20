import { type ApprovalResource, answerBody, approvalListQuery } from "../approvals/resources.ts";
import { OPERATOR } from "../auth/principal.ts";
import { answerChatApproval } from "../chat/calls.ts";
import { journaled } from "../engine/step.ts";
import type { Page } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { callRun } from "../tasks/protocol.ts";
import { refuseInTrial } from "../tasks/trials.ts";
import { listApprovals } from "../traces/lists.ts";

type Place = { chatId: string | null; runId?: string | null } | { chatId?: string | null; runId: string | null };

/** The approvals of chats and of runs. */
export const approvals = {
  /** Answers as an operator. An approval from a list, a chat or a run can be passed as it is. */
  answer: (
    { id, chatId, runId, requestedAt }: { id: string; requestedAt?: string } & Place,
    answer: { approved: boolean; reason?: string; actor?: string },
  ): Promise<ApprovalResource> =>
    journaled("approvals.answer", () => {
      refuseInTrial("answer an approval");
      const given = { id, ...checkInput(answerBody, { requestedAt, ...answer }) };
      return runId
        ? callRun(runId, (run) => run.answerApproval(OPERATOR, given))
        : answerChatApproval(OPERATOR, chatId ?? "", given);
    }),

  /** The pending ones by default. From the trace store, which may lag by a second or two. */
  list: (
    query: {
      status?: ApprovalResource["status"];
      chatId?: string;
      runId?: string;
      limit?: number;
      cursor?: string;
    } = {},
  ): Promise<Page<ApprovalResource>> =>
    journaled(
      "approvals.list",
      () => listApprovals(checkInput(approvalListQuery, query)) as Promise<Page<ApprovalResource>>,
    ),
};
