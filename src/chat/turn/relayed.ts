import type { Supersede } from "../../approvals/answering.ts";
import type { ApprovalResource } from "../../approvals/resources.ts";
import type { Principal } from "../../auth/principal.ts";
import { clock, iso } from "../../platform/clock.ts";
import type { Host } from "../../platform/host.ts";

/** Copies of the approvals that a chat's sub-agents ask for. Each one's run holds the record that counts. */
export class Relayed {
  constructor(
    private readonly host: Host,
    private readonly onChange: (approval: ApprovalResource) => void,
  ) {}

  get(id: string): ApprovalResource | undefined {
    return this.host.storage.readJson(`relayed/${id}`);
  }

  /** Returns whether it was news. A letter can come twice, or after its answer. */
  take(approval: ApprovalResource): boolean {
    const known = this.get(approval.id);
    if (known && (known.status !== "pending" || approval.status === "pending")) return false;
    this.host.storage.writeJson(`relayed/${approval.id}`, approval);
    this.onChange(approval);
    return true;
  }

  /** As it will stand once its run has heard that the response is over. */
  denied(id: string, reason: string, actor: string | null): ApprovalResource {
    return { ...(this.get(id) as ApprovalResource), status: "denied", reason, actor, resolvedAt: iso(clock.now()) };
  }

  /** Only the run can say whether a sender could have denied its approval. */
  supersede(ids: string[], senders: Principal[]): void {
    for (const id of ids) {
      const to = `run:${this.get(id)?.runId}`;
      for (const sender of senders)
        this.host.outbox.post(to, { message: { type: "supersede", id, sender } satisfies Supersede });
    }
  }
}
