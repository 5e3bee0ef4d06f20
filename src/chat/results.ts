import type { UIMessage } from "ai";
import { preview, previewError } from "../engine/json.ts";
import { type ErrorCode, StintError } from "../engine/stint-error.ts";
import { encodeError, encodeTrusted } from "../engine/values.ts";
import { within } from "../platform/clock.ts";
import type { Watcher } from "../platform/context.ts";
import type { Host } from "../platform/host.ts";
import { tell } from "../platform/watchers.ts";
import { answerOf } from "./message/parts.ts";
import type { Receipts } from "./receipts.ts";
import type { TurnResult, Waiter } from "./state.ts";

/** A request that waits longer than this asks again, so the object can sleep once it has given up. */
const HOLD_MS = 20_000;

/** Tells those who await a turn how it ended. */
export class Results {
  readonly #holding = new Set<() => void>();

  constructor(
    private readonly host: Host,
    private readonly receipts: Receipts,
    private readonly chatId: string,
    private readonly message: (id: string) => UIMessage | undefined,
  ) {}

  /** Call inside a commit, when a turn has ended or will never begin. */
  settle(replyId: string, waiter: Waiter | undefined, failure: StintError | undefined): void {
    if (failure) this.receipts.put(`reply/${replyId}`, { code: failure.code, message: failure.message });
    if (waiter && waiter !== "request") this.tell(replyId, waiter);
    for (const release of this.#holding) this.host.after(release);
  }

  /** Of a turn that is over. Throws if it did not complete. */
  of(replyId: string): TurnResult {
    const failure = this.receipts.get<{ code: ErrorCode; message: string }>(`reply/${replyId}`)?.value;
    if (failure) throw new StintError(failure.code, failure.message);
    const message = this.message(replyId);
    if (message) return { chatId: this.chatId, text: answerOf(message), message };
    throw new StintError("message_not_found", "The reply has since been removed from the chat.");
  }

  tell(replyId: string, watcher: Watcher): void {
    try {
      const result = this.of(replyId);
      tell(this.host, watcher, {
        ok: true,
        value: encodeTrusted(result),
        attributes: { output: preview(result.text, "output") },
      });
    } catch (error) {
      if (!(error instanceof StintError)) throw error;
      refuse(this.host, watcher, error);
    }
  }

  /** Resolves when any turn ends, or after a while. */
  async hold(ms: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#holding.add(resolve);
    await within(Math.min(ms, HOLD_MS), () => promise).catch(() => {});
    this.#holding.delete(resolve);
  }
}

export function refuse(host: Host, watcher: Watcher, error: StintError): void {
  tell(host, watcher, { ok: false, value: encodeError(error), attributes: { error: previewError(error) } });
}
