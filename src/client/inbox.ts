import type { Approval } from "./api-types.ts";
import type { Http } from "./http.ts";
import { approvalsApi } from "./runs.ts";

export interface InboxApproval extends Approval {
  /** For React. A run that is retried may ask another question under the same id. */
  key: string;
  /** False once it is answered, while an answer is on its way, and when `whyNot` says why. */
  canAnswer: boolean;
  /** Why the last answer failed, if it is still pending. */
  error?: Error;
}

export interface InboxView {
  /** New ones join at the end, and answered ones keep their place until `clearAnswered`. */
  approvals: InboxApproval[];
  loaded: boolean;
  /** More than 100 are pending. The rest join as these are answered. */
  hasMore: boolean;
  /** Why the last refresh failed. The list is then as it was. */
  error: Error | undefined;
}

const keyOf = ({ id, requestedAt }: Approval) => `${id} ${requestedAt}`;

/** A manager's approvals, in an order that only their own call of `clearAnswered` changes. */
export class Inbox {
  readonly #api;
  readonly #known = new Map<string, Approval>();
  readonly #errors = new Map<string, Error>();
  readonly #answering = new Set<string>();
  /** So that a list which was already on its way does not bring them back. */
  readonly #cleared = new Set<string>();
  readonly #listeners = new Set<() => void>();
  #view: InboxView = { approvals: [], loaded: false, hasMore: false, error: undefined };

  constructor(http: Http) {
    this.#api = approvalsApi(http);
  }

  view = (): InboxView => this.#view;

  subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  refresh = async (): Promise<void> => {
    try {
      const { data, nextCursor } = await this.#api.list({ limit: 100 });
      const listed = new Set(data.map(keyOf));
      const missing = [...this.#known].filter(([key, { status }]) => status === "pending" && !listed.has(key));
      for (const approval of data.toReversed()) this.#take(approval);
      await Promise.all(missing.map(([, approval]) => this.#lookUp(approval)));
      this.#show({ loaded: true, hasMore: nextCursor !== null, error: undefined });
    } catch (error) {
      this.#show({ error: error as Error });
    }
  };

  /** Never rejects. It does nothing unless the approval can be answered, so a second click is harmless. */
  answer = async (approval: Approval, answer: { approved: boolean; reason?: string }): Promise<void> => {
    const key = keyOf(approval);
    if (!this.#view.approvals.some((shown) => shown.key === key && shown.canAnswer)) return;
    this.#answering.add(key);
    this.#errors.delete(key);
    this.#show();
    try {
      this.#take(await this.#api.answer(approval, answer));
    } catch (error) {
      this.#errors.set(key, error as Error);
      // Someone else may have answered first. If that cannot be found out now, the next refresh will.
      await this.#lookUp(approval).catch(() => {});
    }
    this.#answering.delete(key);
    this.#show();
  };

  clearAnswered = (): void => {
    for (const [key, { status }] of this.#known) {
      if (status === "pending") continue;
      this.#known.delete(key);
      this.#errors.delete(key);
      this.#cleared.add(key);
    }
    this.#show();
  };

  async #lookUp(approval: Approval): Promise<void> {
    const [found] = (await this.#api.list({ id: approval.id })).data;
    const withdrawn = { ...approval, status: "superseded", reason: "It was withdrawn." } as const;
    this.#take(found && keyOf(found) === keyOf(approval) ? found : withdrawn);
  }

  /** An outcome is final, whatever a slower response says. */
  #take(approval: Approval): void {
    const key = keyOf(approval);
    const known = this.#known.get(key);
    if (this.#cleared.has(key) || (known && known.status !== "pending")) return;
    this.#known.set(key, { ...known, whyNot: undefined, ...approval });
  }

  #show(change: Partial<InboxView> = {}): void {
    const approvals = [...this.#known].map(([key, approval]) => {
      const pending = approval.status === "pending";
      const canAnswer = pending && approval.canAnswer !== false && !this.#answering.has(key);
      return { ...approval, key, canAnswer, error: pending ? this.#errors.get(key) : undefined };
    });
    this.#view = { ...this.#view, ...change, approvals };
    for (const listener of this.#listeners) listener();
  }
}
