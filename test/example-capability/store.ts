// Stored state: a class behind the `StintSettings` object named "quota". A call may come twice, so each is idempotent.
import { Host } from "../../src/platform/host.ts";
import { type SettingsPart, settingsPart } from "../../src/platform/settings.ts";

const REQUESTS_A_DAY = 3;

export class QuotaStore implements SettingsPart {
  readonly #host: Host;

  constructor(ctx: DurableObjectState) {
    this.#host = new Host(ctx, { dueAt: () => null, wake: () => {} });
  }

  alarm(): void {
    this.#host.alarm();
  }

  left(subject: string): number {
    return REQUESTS_A_DAY - this.#requestsOf(subject).length;
  }

  /** Whether the request fits in what is left. If so, it is counted. */
  take(subject: string, requestId: string): boolean {
    const requests = [...new Set([...this.#requestsOf(subject), requestId])];
    if (requests.length > REQUESTS_A_DAY) return false;
    this.#host.commit(() => this.#host.storage.writeJson(`requests/${subject}`, requests));
    return true;
  }

  renew(day: string): void {
    const { storage } = this.#host;
    if (storage.readJson("day") === day) return;
    this.#host.commit(() => {
      storage.takeAll("requests");
      storage.writeJson("day", day);
    });
  }

  #requestsOf(subject: string): string[] {
    return this.#host.storage.readJson(`requests/${subject}`) ?? [];
  }
}

/** The store's methods, to call from anywhere in the app. */
export const quotaStore = settingsPart<QuotaStore>("quota");
