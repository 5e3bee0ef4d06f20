import { NonRetryableError } from "../engine/errors.ts";
import { randomId } from "../engine/ids.ts";
import { decode, type Encoded, encodeTrusted } from "../engine/values.ts";
import { report } from "../platform/env.ts";
import type { Host } from "../platform/host.ts";
import type { Dispatcher } from "../platform/outbox.ts";
import { runCallback } from "./callbacks.ts";
import { agents, type ChatHooks } from "./definition.ts";
import { type ChatIdentity, chatContext, type TurnState, turnSpanId } from "./state.ts";

/** With the outbox's backoff, these span about four minutes. */
const MAX_ATTEMPTS = 10;

type HookName = keyof ChatHooks;
type ArgumentsOf<Name extends HookName> = Omit<
  Parameters<NonNullable<ChatHooks[Name]>>[0],
  "chatId" | "auth" | "clientData" | "idempotencyKey"
>;

/** What a hook needs of the turn that set it off. */
export type HookTurn = Pick<TurnState, "auth" | "clientData" | "messageId" | "site">;

/** The message's value holds the hook's own arguments. */
interface HookMessage extends HookTurn {
  id: string;
  name: HookName;
  chatId: string;
  agent: string;
}

/** Call inside the commit of the event, so that the hook cannot be missed. */
export function fireHook<Name extends HookName>(
  host: Host,
  { id: chatId, agent }: ChatIdentity,
  { auth, clientData, messageId, site }: HookTurn,
  name: Name,
  args: () => ArgumentsOf<Name>,
): void {
  if (!agents().find(agent)?.[name]) return;
  const message: HookMessage = { id: randomId("hook"), name, chatId, agent, auth, clientData, messageId, site };
  host.outbox.post("hooks", { message, value: encodeTrusted(args()) });
}

/** A chat's hooks travel in one lane of its outbox, which keeps them in order and retries them. */
export function hookDispatcher(host: () => Host, chat: () => { source: string } | undefined): Dispatcher {
  return {
    // Not at once, so that `onTurnStart` takes nothing from the wait for a first token.
    delayMs: 10,
    singly: true,
    async deliver(_lane, [envelope]) {
      const message = envelope?.message as HookMessage;
      const { id, name, chatId, agent, auth, clientData, messageId } = message;
      const hook = agents().find(agent)?.[name] as ((args: object) => unknown) | undefined;
      // What has been erased must not be handed to the app afterwards.
      const exists = () => chat()?.source === message.site.source;
      if (!hook || !exists()) return;
      const attempt = countAttempt(host(), id);
      if (attempt > MAX_ATTEMPTS) return;
      // Durable first, or a hook that crashes the object would never be counted.
      await host().durable();

      const callback = { id, kind: "hook", name, attempt, exists, parentSpanId: turnSpanId(messageId) } as const;
      const args = { ...(decode(envelope?.value as Encoded) as object), chatId, auth, clientData };
      try {
        await runCallback(host(), { ...callback, context: chatContext(chatId, message) }, (idempotencyKey) =>
          hook({ ...args, idempotencyKey }),
        );
      } catch (error) {
        if (attempt < MAX_ATTEMPTS && !(error instanceof NonRetryableError)) throw error;
        report(`${name} of agent ${agent} failed, and was given up on`, error);
      }
    },
  };
}

function countAttempt(host: Host, id: string): number {
  const last = host.storage.readJson<{ id: string; attempt: number }>("hook");
  const attempt = last?.id === id ? last.attempt + 1 : 1;
  host.commit(() => host.storage.writeJson("hook", { id, attempt }));
  return attempt;
}
