import { isDeepEqualData } from "ai";
import { digest } from "../../engine/ids.ts";
import type { Prompt } from "../provider-types.ts";
import { fileId, type Message, mapParts, partsOf, text, withoutFiles } from "./parts.ts";
import { alternating, plain, unsigned, wellFormed } from "./plain.ts";
import { shorten, weigh } from "./shorten.ts";

/** The last message that a repair covers. A later request may have lost messages before it. */
export type Mark = { count: number; id: string };

/** What a history needed before one model would take it. Messages that came later are sent as they are. */
export type Repairs = {
  unsigned?: Mark;
  plain?: Mark;
  /** The ids of the files, and of the messages, that are replaced by notes as far as `unsigned`. */
  files?: string[];
  messages?: string[];
  shorter?: Mark & { tokens: number };
};

/** Where repairs are remembered, by model. It is only a cache: without it, a request is refused again first. */
export interface RepairStore {
  get(model: string): Repairs | undefined;
  set(model: string, repairs: Repairs): void;
}

export interface Repaired {
  prompt: Prompt;
  /** For the trace. */
  leftOut: string[];
}

export function conversationOf(prompt: Prompt): Message[] {
  return prompt.filter((message) => message.role !== "system");
}

export function markAtEnd(messages: Message[]): Mark {
  return { count: messages.length, id: messageId(messages.at(-1)) };
}

/** It leaves out provider options, which an app may move from message to message to control a cache. */
export function messageId(message: Message | undefined): string {
  const parts = (message ? partsOf(message) : []).map((part) =>
    "toolCallId" in part ? part.toolCallId : "text" in part ? part.text : part.type,
  );
  return digest(JSON.stringify([message?.role, parts])).slice(0, 12);
}

/** The same prompt and repairs give the same request, so a provider's cache and later signatures stay valid. */
export function repair(prompt: Prompt, repairs: Repairs, { verbatim }: { verbatim: boolean }): Repaired {
  const original = conversationOf(prompt);
  const leftOut: string[] = [];
  let messages = original;
  const through = (mark: Mark | undefined) =>
    mark ? original.findLastIndex((message, index) => index < mark.count && messageId(message) === mark.id) + 1 : 0;
  const apply = (count: number, change: (covered: Message[]) => Message[], what: string) => {
    const covered = messages.slice(0, count);
    const changed = change(covered);
    if (isDeepEqualData(covered, changed)) return;
    messages = [...changed, ...messages.slice(count)];
    leftOut.push(what);
  };

  const { files, messages: refused, shorter } = repairs;
  const [unsignedCount, plainCount] = [through(repairs.unsigned), through(repairs.plain)];
  apply(unsignedCount, unsigned, `Reasoning, signatures and provider references, to message ${unsignedCount}`);
  apply(unsignedCount, wellFormed, "Broken characters");
  if (files && !verbatim) {
    const why = "could not be used. Say so if it matters.";
    const change = (message: Message) =>
      mapParts(message, (part) => withoutFiles(part, (file) => files.includes(fileId(file)), why));
    apply(unsignedCount, (covered) => covered.map(change), "Files that the model refused");
  }
  if (refused && !verbatim) {
    const isRefused = (index: number) => index < unsignedCount - 1 && refused.includes(messageId(original[index]));
    const change = (covered: Message[]) =>
      covered.map((message, index) => (isRefused(index) ? noteFor(message) : message));
    apply(unsignedCount, change, "Messages that the model refused");
  }
  if (shorter) {
    const count = through(shorter);
    const what = `All but about ${shorter.tokens} of ${Math.round(weigh(messages.slice(0, count)))} tokens, to message ${count}`;
    apply(count, (covered) => shorten(covered, shorter.tokens, { verbatim }), what);
  }
  apply(plainCount, plain, `Tool calls and results, told in words instead, to message ${plainCount}`);
  return unsignedCount === 0 && leftOut.length === 0
    ? { prompt, leftOut }
    : { prompt: assemble(prompt, messages, { alternate: plainCount > 0 }), leftOut };
}

/** A result stays beside its call, so that the model knows that the tool ran. */
function noteFor(refused: Message): Message {
  if (refused.role !== "tool")
    return { role: "user", content: [text("[A message that the model refused is left out here.]")] };
  const value = "[The model refused this result, so it is left out here.]";
  return mapParts(refused, (part) => {
    if (part.type !== "tool-result" || part.output.type === "execution-denied") return part;
    return { ...part, output: { type: part.output.type.startsWith("error") ? "error-text" : "text", value } };
  });
}

/** Puts the messages back among the instructions. */
function assemble(prompt: Prompt, messages: Message[], { alternate }: { alternate: boolean }): Prompt {
  const next = messages.values();
  const all = prompt
    .map((message) => (message.role === "system" ? wellFormed(message) : (next.next().value as Message)))
    .filter(({ role, content }) => role === "system" || content.length > 0);
  if (all.at(-1)?.role === "assistant" && prompt.at(-1)?.role !== "assistant")
    all.push({ role: "user", content: [text("[Go on.]")] });
  return alternate ? [...all.filter(({ role }) => role === "system"), ...alternating(conversationOf(all))] : all;
}
