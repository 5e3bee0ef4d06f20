import { EXPIRED } from "../../ai/approval-wait.ts";
import { type Grant, readApprover, type ToolPolicy } from "../../ai/policy.ts";
import type { Approval, Approvals, Resolution } from "../../approvals/store.ts";
import { toMilliseconds } from "../../engine/duration.ts";
import { clock, earliest } from "../../platform/clock.ts";
import { STAGE, stageOf, type ToolPart, toolName, withAnswer, withError, withOutput } from "../message/parts.ts";
import { type TurnState, turnSpanId } from "../state.ts";
import type { Reply } from "./reply.ts";

export type ToolAnswer = { output: unknown } | { errorText: string };

/** What a turn has asked of people and of the client, and how their answers reach its message. */
export class Questions {
  constructor(
    private readonly approvals: Approvals,
    private readonly reply: Reply,
    private readonly turn: () => TurnState,
  ) {}

  get asked(): Approval[] {
    return this.turn().asked.flatMap((id) => this.approvals.get(id) ?? []);
  }

  get pending(): Approval[] {
    return this.asked.filter(({ status }) => status === "pending");
  }

  /** Calls of the client's tools that have no result yet. */
  get pendingCalls(): string[] {
    return this.turn().clientCalls.filter((id) => {
      const part = this.reply.call(id);
      return part && stageOf(part) < STAGE.settled;
    });
  }

  get open(): boolean {
    return this.pending.length > 0 || this.pendingCalls.length > 0;
  }

  /** Every call that this response asked about, answered or not. */
  get callIds(): string[] {
    return [...this.asked.map(({ callId }) => callId), ...this.turn().clientCalls];
  }

  get grants(): Grant[] {
    const granted = this.turn().granted.flatMap((id) => this.approvals.get(id) ?? []);
    return granted.map(({ id, callId, toolName, input }) => ({ approvalId: id, toolCallId: callId, toolName, input }));
  }

  get expiresAt(): number | null {
    return earliest(...this.pending.map(({ expiresAt }) => expiresAt));
  }

  ask(id: string, part: ToolPart, { approver, approvalTimeout }: ToolPolicy = {}): void {
    this.approvals.request({
      id,
      parentSpanId: turnSpanId(this.reply.id),
      callId: part.toolCallId,
      toolName: toolName(part),
      input: part.input,
      ...readApprover(approver),
      expiresAt: approvalTimeout === undefined ? null : clock.now() + toMilliseconds(approvalTimeout),
    });
  }

  resolve(approval: Approval, resolution: Resolution): void {
    this.approvals.resolve(approval, resolution);
    const { status, reason } = resolution;
    this.reply.updateCall(approval.callId, (part) => withAnswer(part, status === "approved", reason));
  }

  /** Only for a call that is the client's to answer, and is not still waiting for approval. */
  answerCall(toolCallId: string, answer: ToolAnswer): void {
    if (!this.pendingCalls.includes(toolCallId) || this.reply.call(toolCallId)?.state === "approval-requested") return;
    this.reply.updateCall(toolCallId, (part) =>
      "errorText" in answer ? withError(part, answer.errorText) : withOutput(part, answer.output),
    );
  }

  expire(): void {
    const due = this.pending.filter(({ expiresAt }) => expiresAt !== null && expiresAt <= clock.now());
    for (const approval of due) {
      this.resolve(approval, { status: "expired", reason: EXPIRED });
    }
  }

  /** Gives up on every call that the client has yet to answer. */
  withdrawCalls(reason: string): void {
    for (const id of this.pendingCalls) this.answerCall(id, { errorText: `This tool gave no result. ${reason}` });
  }
}
