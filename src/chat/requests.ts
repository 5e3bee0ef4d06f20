import type { UIMessage } from "ai";
import * as z from "zod";
import { reasonText } from "../approvals/resources.ts";
import { randomId } from "../engine/ids.ts";
import { cut, type Json } from "../engine/json.ts";
import { StintError } from "../engine/stint-error.ts";
import { anyJson } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { lazyObject } from "../platform/lazy.ts";
import { jsonBytes } from "../platform/storage.ts";
import { changesOnArrival } from "./message/arrival.ts";
import type { Part } from "./message/parts.ts";

const MAX_MESSAGE_BYTES = 8 * 1024 * 1024;
const MAX_CLIENT_DATA_BYTES = 64 * 1024;

export const identifier = z
  .string()
  .min(1)
  .max(200)
  // Not .regex(): its flag would end up in the OpenAPI document's pattern, which no id would then match.
  .refine((id) => !/[\p{Cc}\p{Cs}]/u.test(id), "Must not contain control characters");

/** What both stock transports send. The history in it is the client's own, and is mostly ignored. */
export const chatParams = z.object({ chatId: identifier });

export const sendBody = z.object({
  messages: z.array(anyJson).min(1),
  trigger: z.enum(["submit-message", "regenerate-message"]).default("submit-message"),
  messageId: z.string().nullish(),
  clientData: anyJson.optional(),
});

export type SendBody = z.infer<typeof sendBody>;

/** A page acts on Stint's own parts, such as by following a sign-in link, so nobody may forge one. */
const dataType = () =>
  z
    .templateLiteral(["data-", z.string()])
    .refine((type) => !type.startsWith("data-stint-"), 'Types that begin with "data-stint-" are for Stint itself');

/** Unknown fields are dropped: provider metadata from a client would become options of the model call. */
const userPart = () =>
  z.union(
    [
      z.object({ type: z.literal("text"), text: z.string() }),
      z.object({
        type: z.literal("file"),
        mediaType: z.string().max(256),
        filename: z.string().max(1024).optional(),
        url: z
          .string()
          .refine((url) => /^(data:[^,]*,|https?:)/i.test(url) && URL.canParse(url), "Must be a data or https URL"),
      }),
      z.object({ type: dataType(), id: z.string().optional(), data: anyJson }),
    ],
    'Must be { type: "text", text }, { type: "file", mediaType, url } or { type: "data-…", data }',
  );

const userMessage = () =>
  z.object({
    id: identifier,
    role: z.literal("user"),
    metadata: anyJson.optional(),
    parts: z
      .array(userPart())
      .max(1000)
      .refine(
        (parts) => parts.some((part) => part.type === "file" || ("text" in part && part.text.trim() !== "")),
        "The message is empty: give it some text or a file",
      ),
  });

/** An error's path then begins with "message". */
const lastMessage = lazyObject(() => ({ message: userMessage() }));

const assistantCopy = lazyObject(() => ({
  id: identifier,
  parts: z.array(
    z.looseObject({
      type: z.string(),
      text: z.string().default(""),
      toolCallId: z.string().optional(),
      errorText: reasonText.optional().catch(({ value }) => cut(String(value), 10_000)),
      approval: z
        .object({ id: identifier, approved: z.boolean().optional(), reason: reasonText.optional() })
        .optional(),
    }),
  ),
}));

/** A client's copy of an assistant message. It says what the client has seen, and may carry answers. */
export interface Copy {
  id: string;
  parts: Part[];
}

export type Intent =
  | { type: "answer"; copy: Copy }
  | {
      /** `edit` and `regenerate` name a message that the server should already have. */
      type: "message" | "edit" | "regenerate";
      message: UIMessage;
      clientData: Json | undefined;
      /** The assistant message before it, where the person may have answered just before typing. */
      copy: Copy | undefined;
    };

/** The only messages of a send that matter: the last two, and the one that it names. */
export function relevantMessages({ messages, messageId }: SendBody): unknown[] {
  return messages.filter((message, index) => index >= messages.length - 2 || (messageId && message?.id === messageId));
}

export function readIntent({ messages, trigger, messageId, clientData }: SendBody): Intent {
  const last = messages.at(-1);
  const named =
    (trigger === "submit-message" && messageId && messages.findLast((other) => other?.id === messageId)) || last;
  if (named?.role === "assistant") return { type: "answer", copy: checkInput(assistantCopy, named) as Copy };
  if (last?.role !== "user") {
    const message =
      'The last of `messages` must have the role "user", or be an assistant message that carries answers.';
    throw new StintError("invalid_request", message);
  }

  const message = checkInput(lastMessage, { message: last }).message as UIMessage;
  if (!changesOnArrival()) checkMessageSize(message);
  checkClientDataSize(clientData);
  const previous = messages.at(-2);
  return {
    type: trigger === "regenerate-message" ? "regenerate" : messageId === message.id ? "edit" : "message",
    message,
    clientData,
    copy: previous?.role === "assistant" ? (assistantCopy.safeParse(previous).data as Copy | undefined) : undefined,
  };
}

export const actionBody = z
  .looseObject({ type: z.string().min(1).max(128), clientData: anyJson.optional() })
  .describe(
    '{ type: "undo", messageId }, { type: "regenerate", messageId? }, { type: "edit", messageId, text, lastMessageId? }, or one of the agent\'s own',
  );

export function readAction({ clientData, ...action }: z.infer<typeof actionBody>, key = randomId("request")) {
  checkSize("The action", action, MAX_MESSAGE_BYTES, "8 MiB. Send less");
  checkClientDataSize(clientData);
  return { action, clientData: clientData as Json | undefined, key };
}

export function checkMessageSize(message: UIMessage): void {
  checkSize(
    "The message",
    message,
    MAX_MESSAGE_BYTES,
    "8 MiB. Upload large files with stint/files, or elsewhere, and send their URLs",
  );
}

export function checkClientDataSize(clientData: unknown): void {
  checkSize("clientData", clientData, MAX_CLIENT_DATA_BYTES, "64 KiB. Send an id, and look the rest up in a step");
}

export function checkToolOutput(output: unknown): void {
  checkSize("The tool's output", output, MAX_MESSAGE_BYTES, "8 MiB. Return less, or a URL");
}

export function checkSize(what: string, value: unknown, limit: number, advice: string): void {
  const size = jsonBytes(value ?? null).length;
  if (size > limit) throw new StintError("too_large", `${what} takes ${size} bytes, over the limit of ${advice}.`);
}
