import { eq } from "drizzle-orm";
import { preview } from "../engine/json.ts";
import { clock } from "../platform/clock.ts";
import { jsonBytes, parseBytes, type Storage } from "../platform/storage.ts";
import { spanId } from "../traces/spans.ts";
import type { Tracer } from "../traces/tracer.ts";
import { approvals } from "./schema.ts";
import { chatPath, turnSpanId } from "./state.ts";

export type Approval = Omit<typeof approvals.$inferSelect, "input"> & { input: unknown };

export interface Resolution {
  status: Exclude<Approval["status"], "pending">;
  actor?: string | null;
  reason?: string;
}

/** The server's record of what was asked and answered. Nothing that a client sends counts unless it matches a row. */
export class Approvals {
  /** Those of the current turn are read on every commit, to derive the alarm. */
  readonly #cache = new Map<string, Approval>();

  constructor(
    private readonly storage: Storage,
    private readonly tracer: Tracer,
    private readonly chatId: string,
  ) {}

  get(id: string): Approval | undefined {
    const cached = this.#cache.get(id);
    if (cached) return cached;
    const row = this.storage.db.select().from(approvals).where(eq(approvals.id, id)).get();
    return row && this.#keep({ ...row, input: parseBytes(this.storage.large.unpack(`approval/${id}`, row.input)) });
  }

  request(asked: Omit<Approval, "status" | "requestedAt" | "resolvedAt" | "actor" | "reason">): void {
    const unanswered = { status: "pending", resolvedAt: null, actor: null, reason: null } as const;
    const approval = this.#keep({ ...asked, ...unanswered, requestedAt: clock.now() });
    const input = this.storage.large.pack(`approval/${asked.id}`, jsonBytes(asked.input));
    this.storage.db
      .insert(approvals)
      .values({ ...approval, input })
      .run();
    this.#trace(approval);
  }

  resolve(approval: Approval, { status, actor = null, reason }: Resolution): void {
    const change = { status, actor, reason: reason ?? null, resolvedAt: clock.now() };
    this.storage.db.update(approvals).set(change).where(eq(approvals.id, approval.id)).run();
    this.#trace(this.#keep({ ...approval, ...change }));
  }

  forget(): void {
    this.#cache.clear();
  }

  #keep(approval: Approval): Approval {
    this.#cache.set(approval.id, approval);
    return approval;
  }

  #trace(approval: Approval): void {
    const { id, messageId, toolName, status, actor, reason, requestedAt, expiresAt, resolvedAt } = approval;
    const { chatId } = this;
    const input = preview(approval.input);
    const pending = status === "pending";
    const row = { id, chatId, toolName, input, status, actor, reason, createdAt: requestedAt, expiresAt, resolvedAt };
    this.tracer.record({ table: "approvals", row: { ...row, revision: pending ? 0 : 1 } });
    this.tracer.span({
      id: spanId(id),
      path: chatPath(chatId),
      parentId: turnSpanId(messageId),
      kind: "approval",
      name: toolName,
      status: pending ? "running" : "ok",
      startedAt: requestedAt,
      endedAt: resolvedAt,
      attributes: { approvalId: id, input, outcome: status, actor, reason },
    });
  }
}
