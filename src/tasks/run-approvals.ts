import { type ApprovalCall, type ApprovalOutcome, type ApprovalRequest, EXPIRED } from "../ai/approval-wait.ts";
import type { ToolPolicy } from "../ai/policy.ts";
import { type ApprovalAnswer, requireApprover, resolutionOf, stillPending } from "../approvals/answering.ts";
import type { ApprovalResource } from "../approvals/resources.ts";
import { type Approval, Approvals, type Resolution } from "../approvals/store.ts";
import type { Principal } from "../auth/principal.ts";
import { deriveId } from "../engine/ids.ts";
import type { Entry } from "../engine/journal.ts";
import { encodeTrusted } from "../engine/values.ts";
import { clock } from "../platform/clock.ts";
import type { Host } from "../platform/host.ts";
import { recall } from "../platform/recall.ts";
import type { Tracer } from "../traces/tracer.ts";
import { fireHooks } from "./hooks.ts";
import type { Run } from "./run.ts";
import { runSpanId } from "./run-record.ts";
import { sliceOf } from "./slice.ts";
import { asOwner } from "./state.ts";

/** What a run has asked of people. Each approval is a row, and a journal entry that waits for it. */
export class RunApprovals {
  readonly store: Approvals;

  constructor(
    private readonly host: Host,
    tracer: Tracer,
    private readonly run: Run,
    private readonly onChange: () => void,
  ) {
    this.store = new Approvals(host.storage, tracer, {
      chatId: null,
      runId: run.state.runId,
      path: asOwner(run.state).path,
    });
  }

  pending(): ApprovalResource[] {
    return this.store.pending().map((approval) => this.store.describe(approval));
  }

  request({ key, toolName, approver, expiresAt }: ApprovalRequest, input: unknown): void {
    const { runId } = this.run.state;
    const asked = {
      id: deriveId("apr", runId, key),
      parentSpanId: runSpanId(runId),
      callId: key,
      toolName,
      approver,
      expiresAt,
      input,
    };
    this.#changed(this.store.request(asked));
  }

  /** Its time ran out, or the run has ended. */
  abandon({ key, wakeAt }: Entry): void {
    const approval = this.store.get(deriveId("apr", this.run.state.runId, key));
    const expired = wakeAt !== null && wakeAt <= clock.now();
    const resolution: Resolution = expired
      ? { status: "expired", reason: EXPIRED }
      : { status: "denied", reason: "The run ended." };
    if (approval?.status === "pending") this.#changed(this.store.resolve(approval, resolution));
  }

  async answer(principal: Principal, answer: ApprovalAnswer): Promise<ApprovalResource> {
    const asked = this.#stillPending(answer);
    if (asked) await requireApprover(asked, principal, () => this.#recallApprover(asked.callId));

    // Asked again, because it can expire or be answered while an approver function is awaited.
    const approval = this.#stillPending(answer);
    if (approval) this.host.commit(() => this.#resolve(approval, resolutionOf(answer, principal)));
    return this.store.describe(this.store.get(answer.id) as Approval);
  }

  #stillPending(answer: ApprovalAnswer): Approval | undefined {
    if (this.run.state.phase.is !== "done") this.host.commit(() => this.run.ledger.commit([])); // the alarm may be late
    return stillPending(this.store, answer);
  }

  #resolve(approval: Approval, resolution: Resolution): void {
    const resolved = this.store.resolve(approval, resolution);
    const { status, actor, reason, input } = resolved;
    const outcome = { approved: status === "approved", status, actor, reason } as ApprovalOutcome;
    this.run.ledger.resolve(approval.callId, true, encodeTrusted({ ...outcome, shown: input }), {});
    this.#changed(resolved);
  }

  #changed(approval: Approval): void {
    fireHooks(this.host, this.run.state, { approval: this.store.describe(approval) });
    this.onChange();
  }

  async #recallApprover(key: string): Promise<ToolPolicy["approver"]> {
    const { task, state, payload, ledger } = this.run;
    if (!task) throw new Error("The run's version of its task is not deployed.");
    const { owner, retry, main } = sliceOf(task, state, payload);
    return recall(ledger, { id: state.runId, owner, retry }, (found) => ({
      main,
      onCall: (call) => call.key === key && found((call as ApprovalCall).approver),
    }));
  }
}
