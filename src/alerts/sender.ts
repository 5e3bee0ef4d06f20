import type { Whose } from "../capability/erasure.ts";
import { clock } from "../platform/clock.ts";
import { report } from "../platform/env.ts";
import { Host } from "../platform/host.ts";
import { type SettingsPart, settingsPart } from "../platform/settings.ts";
import { backstopFor } from "../traces/wakes.ts";
import {
  type Backlog,
  conclude,
  dueAt,
  dueTopic,
  emptyBacklog,
  type Failure,
  gather,
  type Message,
  nextMessage,
  postpone,
  retryNow,
  setPaused,
} from "./backlog.ts";
import { sendEmail } from "./channels/email.ts";
import { sendToSlack } from "./channels/slack.ts";
import { sendWebhook } from "./channels/webhook.ts";
import { blankOut, type Digests } from "./digest.ts";
import { type Delivery, toDelivery } from "./resources.ts";
import type { Destination } from "./schema.ts";

export const SENDERS = "alert-senders";

export function senderFor(destinationId: string) {
  return settingsPart<Sender>(`${SENDERS}/${destinationId}`);
}

/** What a sender needs of the hub. */
export interface DestinationDirectory extends SettingsPart {
  find(id: string): Destination | undefined;
  gone(id: string, channel: Destination["channel"]): boolean;
}

const hub = settingsPart<DestinationDirectory>("alerts");

/** From the hub to a sender. "moved" tells of a new address, a pause, or the end of one. */
export type Notice = ({ type: "incidents"; digests: Digests } | { type: "moved" | "deleted" }) & { paused?: boolean };
/** They come in order, so the number tells a repeat. */
export type NumberedNotice = Notice & { number: number };

interface State extends Backlog {
  lastNotice: number;
  deleted: boolean;
  /** The latest tests, with the error of each. */
  tests?: [messageId: string, error: string | null][];
}

const MAX_TESTS = 20;

const blank = (): State => ({ ...emptyBacklog(), lastNotice: 0, deleted: false });

/**
 * Sends one destination's messages. An object of its own gives it its own alarm and connections, so a destination
 * that hangs delays no other. It asks the hub for the address at each attempt, and so holds no secret and nothing stale.
 */
export class Sender implements SettingsPart {
  readonly #id: string;
  readonly #host: Host;
  #state: State;
  #sending = false;
  readonly #testing = new Map<string, Promise<string | null>>();

  constructor(ctx: DurableObjectState) {
    this.#id = String(ctx.id.name).slice(`${SENDERS}/`.length);
    this.#host = new Host(ctx, {
      expiry: {
        at: () => (this.#state.deleted ? 0 : null),
        forget: () => {
          this.#state = blank();
        },
      },
      backstop: backstopFor(`settings:${ctx.id.name}`, () => dueAt(this.#state)),
      dueAt: () => (this.#sending ? this.#host.watchdog() : dueAt(this.#state)),
      wake: () => this.#sendNext(),
    });
    this.#state = this.#host.storage.readJson("state") ?? blank();
  }

  alarm(): void {
    this.#host.alarm();
  }

  take(notices: NumberedNotice[]): void {
    this.#change((state) => {
      for (const notice of notices.filter(({ number }) => number > state.lastNotice)) {
        state.lastNotice = notice.number;
        state.deleted = notice.type === "deleted";
        setPaused(state, notice.paused ?? false);
        if (notice.type === "incidents") gather(state, notice.digests);
        else if (notice.type === "deleted") state.lines = emptyBacklog().lines;
        else retryNow(state);
      }
    });
  }

  erase(whose: Whose): number {
    const digests = Object.values(this.#state.lines).flatMap((line) => [line.gathering, line.sending?.message.digest]);
    const count = blankOut(
      digests.flatMap((digest) => digest?.examples ?? []),
      whose,
    );
    return count > 0 ? this.#change(() => count) : 0;
  }

  delivery(): Delivery {
    return toDelivery(this.#state);
  }

  /** One attempt, whatever is waiting. Resolves to its error, or null. The same id again gets the same answer. */
  async test(destination: Destination, messageId: string): Promise<string | null> {
    const done = this.#state.tests?.find(([id]) => id === messageId);
    if (done) return done[1];
    const testing =
      this.#testing.get(messageId) ?? this.#test(destination, messageId).finally(() => this.#testing.delete(messageId));
    this.#testing.set(messageId, testing);
    return testing;
  }

  async #test(destination: Destination, messageId: string): Promise<string | null> {
    const message = { id: messageId, digest: null, createdAt: clock.now() };
    const state = this.#state;
    const failure = await send(destination, message);
    const error = failure?.error ?? null;
    state.tests = [...(state.tests ?? []).slice(1 - MAX_TESTS), [messageId, error]];
    this.#conclude(state, message, failure);
    return error;
  }

  #sendNext(): void {
    const topic = this.#sending ? undefined : dueTopic(this.#state);
    if (!topic) return;
    this.#sending = true;
    const state = this.#state;
    const message = this.#change(() => nextMessage(state, topic));
    this.#host.background(
      this.#attempt(message).then((failure) => {
        this.#sending = false;
        if (failure !== "untried") this.#conclude(state, message, failure);
        else if (state === this.#state) this.#change(() => postpone(state, topic));
      }),
    );
  }

  async #attempt(message: Message): Promise<Failure | "untried" | null> {
    try {
      const destination = await hub.find(this.#id);
      // The hub's notice is on its way, and will hold or drop the message.
      if (!destination?.enabled) return "untried";
      const failure = await send(destination, message);
      if (!failure?.gone || !(await hub.gone(this.#id, destination.channel))) return failure;
      return { error: `${failure.error} Stint has disabled this destination. Fix it, then enable it.` };
    } catch (error) {
      report(`could not send an alert to ${this.#id}, and will keep trying`, error);
      return { error: "Stint hit an unexpected error. The Worker's log has the details." };
    }
  }

  /** If the destination was deleted since `state` was read, a write would bring this object's storage back. */
  #conclude(state: State, message: Message, failure: Failure | null): void {
    if (state === this.#state) this.#change(() => conclude(state, message, failure));
  }

  #change<T>(change: (state: State) => T): T {
    return this.#host.commit(() => {
      const result = change(this.#state);
      this.#host.storage.writeJson("state", this.#state);
      return result;
    });
  }
}

function send({ id, name, channel }: Destination, message: Message): Promise<Failure | null> {
  if (channel.type === "webhook") return sendWebhook(channel, message, id);
  return channel.type === "slack" ? sendToSlack(channel, message, name) : sendEmail(channel, message, name);
}
