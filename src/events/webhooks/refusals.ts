import { cut } from "../../engine/json.ts";
import { clock } from "../../platform/clock.ts";
import { report } from "../../platform/env.ts";
import { Host } from "../../platform/host.ts";
import { retentionMs } from "../../platform/retention.ts";
import { type SettingsPart, settingsPart } from "../../platform/settings.ts";
import { redactFully } from "../../traces/privacy.ts";
import { tracing } from "../../traces/settings.ts";

const MAX_REASONS = 10;
const MAX_REASON_LENGTH = 300;
const WRITE_EVERY_MS = 10_000;

/** The requests to one webhook that were refused for one reason. Nothing of the requests is kept. */
export interface Refused {
  /** Null for an address that has none. */
  webhook: string | null;
  reason: string;
  count: number;
  firstAt: number;
  lastAt: number;
}

/** Anyone can cause a refusal, so they are counted in memory, and stored as one row at most every 10 s. */
export class Refusals implements SettingsPart {
  readonly #host: Host;
  /** The latest first. */
  #all: Refused[];
  #writtenAt = 0;
  #writing = false;

  constructor(ctx: DurableObjectState) {
    this.#host = new Host(ctx, {
      expiry: { at: () => (this.#all[0]?.lastAt ?? 0) + retentionMs(), forget: () => (this.#all = []) },
    });
    this.#all = this.#host.storage.readJson("refusals") ?? [];
  }

  alarm(): void {
    this.#host.alarm();
  }

  list(): Refused[] {
    return this.#all.filter(({ lastAt }) => lastAt > clock.now() - retentionMs());
  }

  add(webhook: string | null, reason: string): void {
    const now = clock.now();
    const all = this.list();
    const same = all.find((each) => each.webhook === webhook && each.reason === reason);
    const others = all.filter((each) => each !== same);
    const oldest = others.filter((each) => each.webhook === webhook)[MAX_REASONS - 1];
    const counted = { webhook, reason, count: (same?.count ?? 0) + 1, firstAt: same?.firstAt ?? now, lastAt: now };
    this.#all = [counted, ...others.filter((each) => each !== oldest)];

    if (this.#writing) return;
    const pause = this.#writtenAt + WRITE_EVERY_MS - now;
    if (pause <= 0) this.#write();
    else this.#writeAfter(pause);
  }

  #writeAfter(ms: number): void {
    this.#writing = true;
    this.#host.later(ms, () => this.#write());
  }

  #write(): void {
    this.#writing = false;
    this.#writtenAt = clock.now();
    this.#host.commit(() => this.#host.storage.writeJson("refusals", this.#all));
  }
}

export const refusals = settingsPart<Refusals>("webhook-refusals");

/** Never throws: in a flood its object may be overloaded, and the request is refused all the same. */
export async function noteRefusal(webhook: string | null, message: string, detail?: string): Promise<void> {
  const reason = detail && tracing().recordContent ? `${message} ${detail}` : message;
  await refusals
    .add(webhook, cut(redactFully(reason, "reason"), MAX_REASON_LENGTH))
    .catch((error) => report("could not count a refused webhook", error));
}
