import type { Host } from "../platform/host.ts";
import type { SlotRequest } from "../platform/messages.ts";
import type { RunRecord } from "./run-record.ts";
import { slotKey } from "./slot-key.ts";

/** A run's side of its limits. It takes a slot from each of its queues in turn, and gives them all up to suspend. */
export class Slots {
  constructor(
    private readonly host: Host,
    private readonly record: RunRecord,
  ) {}

  get limited(): boolean {
    return this.record.state.slots.queues.length > 0;
  }

  /** Returns whether the run may execute. If not, it has asked, and will be told. */
  acquire(queues: string[]): boolean {
    if (!this.limited && queues.length > 0) {
      this.record.update({ slots: { ticket: this.record.state.slots.ticket + 1, queues, held: 0 } });
      this.#send("acquire", queues.slice(0, 1));
    }
    return this.complete;
  }

  get complete(): boolean {
    const { queues, held } = this.record.state.slots;
    return held === queues.length;
  }

  /** Returns whether the run wants or holds this slot. If not, the gate frees it. */
  granted(queue: string, ticket: number): boolean {
    const { slots } = this.record.state;
    const index = slots.queues.indexOf(queue);
    if (ticket !== slots.ticket || index === -1) return false;
    if (index === slots.held) {
      this.record.update({ slots: { ...slots, held: index + 1 } });
      this.#send("acquire", slots.queues.slice(index + 1, index + 2));
    }
    return true;
  }

  release(): void {
    if (!this.limited) return;
    const { ticket, queues, held } = this.record.state.slots;
    this.#send("release", queues.slice(0, held + 1));
    this.record.update({ slots: { ticket, queues: [], held: 0 } });
  }

  #send(type: SlotRequest["type"], queues: string[]): void {
    const { runId, slots, auth, options, order, underWay } = this.record.state;
    const { concurrencyKey, priority = 0, startAt = 0 } = options;
    const request = {
      runId,
      ticket: slots.ticket,
      key: slotKey(auth.tenant, concurrencyKey),
      priority,
      order: Math.max(order, startAt),
      resuming: underWay,
    };
    for (const queue of queues)
      this.host.outbox.post(`gate:limit/${queue}`, { message: { type, ...request } satisfies SlotRequest });
  }
}
