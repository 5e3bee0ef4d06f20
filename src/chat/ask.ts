import { z } from "zod";
import { requireAllowed } from "../capability/veto.ts";
import { type Duration, toMilliseconds } from "../engine/duration.ts";
import { deriveId } from "../engine/ids.ts";
import { toJson } from "../engine/json.ts";
import { currentScope } from "../engine/scope.ts";
import { type KeyOption, keyFor, newId } from "../engine/step.ts";
import { StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { NOBODY } from "../platform/context.ts";
import { checkInput, checkOptions } from "../platform/input.ts";
import { tenantField, tenantFor, withTenant } from "../platform/tenant.ts";
import { adoption } from "../tasks/children.ts";
import { watcherFor } from "../tasks/trigger.ts";
import type { Append } from "./append.ts";
import { callChat, commandChat } from "./calls.ts";
import { agents } from "./definition.ts";
import { toMessage } from "./message/given.ts";
import { checkClientDataSize, identifier } from "./requests.ts";
import type { TurnResult } from "./state.ts";

export interface AskOptions extends KeyOption {
  /** The chat to go on in. It is created if need be. By default a new one, which has no owner, and goes with its caller or at the end of retention. */
  chatId?: string;
  /** The tenant of a chat that this creates. Inside a tenant's work it is inherited, and cannot be another. */
  tenant?: string;
  clientData?: unknown;
  /** When to stop waiting. The turn itself goes on. By default never in a task, and 5 minutes elsewhere. */
  timeout?: Duration;
}

export async function ask(agent: string, text: string, options: AskOptions): Promise<TurnResult> {
  checkOptions("ask()", options, ["chatId", "tenant", "clientData", "timeout", "key"]);
  const scope = currentScope();
  const context = scope?.caller.context;
  requireAllowed("write to a chat");
  if (
    options.chatId !== undefined &&
    [context?.address, context?.shownIn?.address].includes(`chat:${options.chatId}`)
  ) {
    const message =
      "ask() cannot wait for the chat that it was called from, which may be waiting for it. Use chats.append().";
    throw new StintError("invalid_call", message);
  }
  const clientData = options.clientData === undefined ? undefined : toJson(options.clientData);
  checkClientDataSize(clientData);
  const auth = context?.auth ?? NOBODY;
  const tenant = tenantFor(auth, checkInput(z.object({ tenant: tenantField }), options).tenant);
  const request = (id: string): Append => {
    const message = toMessage({ id, role: "user", text }, () => id);
    return {
      type: "append",
      message,
      reply: true,
      agent: agents().get(agent).id,
      auth: withTenant(auth, tenant),
      clientData,
      scratch: options.chatId === undefined,
    };
  };

  if (!scope || scope.step) {
    const chatId = options.chatId ?? newId("chat", text);
    if (options.chatId === undefined) scope?.caller.emitter.emit(adoption(`chat:${chatId}`), { repeat: true });
    return appendAndWait(chatId, request(newId("msg", `${chatId} ${text}`)), options.timeout);
  }

  // The message commits with the entry that waits for its answer, so the message is sent once.
  const { caller, activity } = scope;
  const key = keyFor(scope, `ask:${agent}`, options);
  const decide = () => {
    const to = `chat:${checkInput(identifier, options.chatId ?? deriveId("chat", caller.id, key))}` as const;
    const message: Append = { ...request(deriveId("msg", caller.id, key)), waiter: watcherFor(scope, key) };
    const wakeAt = options.timeout === undefined ? null : clock.now() + toMilliseconds(options.timeout);
    return { wakeAt, effects: [{ to, message }, ...(message.scratch ? [adoption(to)] : [])] };
  };
  return caller.call({ kind: "subtask", name: agent, key, decide }, activity);
}

/** From where there is no journal to wait in. */
export async function appendAndWait(chatId: string, request: Append, timeout: Duration = "5m"): Promise<TurnResult> {
  const deadline = clock.now() + toMilliseconds(timeout);
  const { replyId } = await commandChat(chatId, (chat) => chat.append({ ...request, waiter: "request" }));
  while (clock.now() < deadline) {
    const result = await callChat(chatId, (chat) => chat.result(replyId ?? "", deadline));
    if (result) return result;
  }
  throw new StintError(
    "timed_out",
    "The reply did not finish in time, and may be waiting for an approval. It goes on: read it from the chat.",
  );
}
