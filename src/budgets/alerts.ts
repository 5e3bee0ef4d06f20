import { clock } from "../platform/clock.ts";
import type { Host } from "../platform/host.ts";
import type { Dispatcher } from "../platform/outbox.ts";
import { type Incident, incidentSink } from "../traces/incidents.ts";
import { type Claim, type Holder, toUsd } from "./claim.ts";

const WARN_AT = 0.8;

/** Where one budget stands in its present period. */
export interface Standing {
  holder: Holder;
  scope: string;
  cap: number;
  spent: number;
  reserved: number;
  from: number;
  resetsAt: number | null;
}

export const alertDispatcher: Dispatcher = {
  delayMs: 0,
  deliver: (_, envelopes) => incidentSink.report(envelopes.map(({ message }) => message as Incident)),
};

export const alertedRecord = (scope: string): string => `alerted/${scope}`;

/** Sends each alert once for a period and an amount. A run that has spent its own budget is reported as a failure. */
export function alertOn(host: Host, standing: Standing, { id, site }: Claim, { refused = false } = {}): void {
  const { holder, scope, cap, spent, from } = standing;
  const due: Incident["type"][] = [];
  if (spent > 0 && spent >= cap * WARN_AT) due.push("budget.warning");
  if (refused || spent >= cap) due.push("budget.exceeded");
  if (holder === "run" || due.length === 0) return;

  const sent = host.storage.readJson<string[]>(alertedRecord(scope)) ?? [];
  const period = `${from}/${cap}/`;
  const fresh = due.filter((type) => !sent.includes(period + type));
  if (fresh.length === 0) return;

  const tenant = site.whose?.tenant;
  const name = holder === "tenant" ? `Tenant ${tenant}` : tenant ? `A person of tenant ${tenant}` : "A person";
  const dollars = (amount: number) => `$${Number(toUsd(amount).toFixed(4))}`;
  const message = `${dollars(spent)} of ${dollars(cap)} is spent${refused ? ", and a call did not fit in the rest" : ""}.`;
  host.commit(() => {
    const marks = [...sent.filter((mark) => mark.startsWith(period)), ...fresh.map((type) => period + type)];
    host.storage.writeJson(alertedRecord(scope), marks);
    for (const type of fresh) {
      const incident = { ...site, id: `${type}/${holder}/${id}`, type, at: clock.now(), name, message };
      host.outbox.post("alerts", { message: { ...incident, fingerprint: null, approvalId: null } satisfies Incident });
    }
  });
}
