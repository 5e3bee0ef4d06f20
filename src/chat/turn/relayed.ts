import type { Supersede } from "../../approvals/answering.ts";
import type { ApprovalResource } from "../../approvals/resources.ts";
import { clock, iso } from "../../platform/clock.ts";
import type { Host } from "../../platform/host.ts";
import type { Principal } from "../../platform/principal.ts";
import type { HookTurn } from "../hooks.ts";

/** Copies of the approvals that a chat's sub-agents ask for. Each one's run holds the record that counts. */
export class Relayed {
  constructor(
    private readonly host: Host,
    private readonly onChange: (approval: ApprovalResource, turn?: HookTurn) => void,
  ) {}

  get(id: string): ApprovalResource | undefined {
    const stored = this.host.storage.readJson<ApprovalResource>(`relayed/${id}`);
    // One from before there were tenants lacks the field.
    return stored && { ...stored, tenant: stored.tenant ?? null };
  }

  /** Returns whether it was new. A message can come twice, or after its answer. */
  take(approval: ApprovalResource): boolean {
    const known = this.get(approval.id);
    if (known && (known.status !== "pending" || approval.status === "pending")) return false;
    this.host.storage.writeJson(`relayed/${approval.id}`, approval);
    this.onChange(approval);
    return true;
  }

  /** Its run will deny it on hearing that the response is over, unless an answer gets there first. So hooks wait. */
  presumeDenied(id: string, actor: string | null, { auth, clientData, messageId, site }: HookTurn): ApprovalResource {
    const denial = { status: "denied", reason: "The response ended.", actor, resolvedAt: iso(clock.now()) } as const;
    const approval = { ...(this.get(id) as ApprovalResource), ...denial };
    this.host.storage.writeJson(`relayed/${id}`, approval);
    this.host.storage.writeJson(`presumed/${id}`, { auth, clientData, messageId, site } satisfies HookTurn);
    return approval;
  }

  /** Takes the run's word on one that was presumed denied. If that was wrong, returns the id of the reply that shows it. */
  confirm(approval: ApprovalResource): string | undefined {
    const { id, status, actor } = approval;
    const turn = status === "pending" ? undefined : this.host.storage.readJson<HookTurn>(`presumed/${id}`);
    if (!turn) return undefined;
    this.host.storage.delete(`presumed/${id}`);
    // The run does not know who stopped the chat, so the chat's own denial says more.
    const asPresumed = status === "denied" && actor === null;
    if (!asPresumed) this.host.storage.writeJson(`relayed/${id}`, approval);
    this.onChange(this.get(id) as ApprovalResource, turn);
    return asPresumed ? undefined : turn.messageId;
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
