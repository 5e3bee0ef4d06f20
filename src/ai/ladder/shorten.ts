import type { PromptPart } from "../provider-types.ts";
import { charactersFor, FILE_TOKENS, tokensIn } from "../tokens.ts";
import {
  type File,
  filesIn,
  type Message,
  mapParts,
  outputText,
  partsOf,
  sizeOf,
  text,
  withoutFiles,
} from "./parts.ts";

/** No part is cut to less than this many tokens, apart from old tool calls and results. */
const LEAST = 500;
const LEAST_OF_OLD_TOOLS = 100;
/** Of the room, what the newest request and step may take from older messages: to stay whole, and if cut anyway. */
const NEWEST_SHARE = { whole: 0.75, cut: 0.5 };
/** Set aside in a part that is cut, for the note that says so. */
const NOTE_TOKENS = 40;
const GAP = "[Some earlier messages are left out here, because the conversation is too long.]";
const FILE_GAP = "is left out, because the conversation is too long for it.";

export function weigh(messages: Message[]): number {
  return sum(messages.flatMap(partsOf).map(weighPart));
}

/**
 * Fits the messages in about this many tokens. Old tool results go first, since what people said matters more and is
 * shorter. Each message keeps its index. With `verbatim`, the user's own are never touched.
 */
export function shorten(given: Message[], tokens: number, { verbatim }: { verbatim: boolean }): Message[] {
  const messages = [...given];
  const at = (index: number) => messages[index] as Message;
  const request = given.findLastIndex(({ role }) => role === "user");
  const lastStep = given.findLastIndex(({ role }) => role === "assistant");
  const isNewest = (index: number) => index === request || (lastStep > request && index >= lastStep);
  const open = [...given.keys()].filter((index) => !verbatim || at(index).role !== "user");
  const [newest, older] = [open.filter(isNewest), open.filter((index) => !isNewest(index))];

  let excess = weigh(messages) - tokens;
  const change = (index: number, to: (part: PromptPart) => PromptPart | PromptPart[]) => {
    const changed = mapParts(at(index), to);
    excess -= weigh([at(index)]) - weigh([changed]);
    messages[index] = changed;
  };

  const newestParts = newest.flatMap((index) => partsOf(at(index)).map(weighPart));
  const share = sum(newestParts) <= tokens * NEWEST_SHARE.whole ? NEWEST_SHARE.whole : NEWEST_SHARE.cut;
  const cap = Math.max(capFor(newestParts, Math.max(tokens * share, sum(newestParts) - excess)), LEAST);
  for (const index of newest) change(index, (part) => cut(part, cap));

  for (const tools of [true, false]) {
    for (const index of older) {
      if (excess <= 0) return messages;
      let left = excess;
      change(index, (part) => {
        if (part.type.startsWith("tool-") !== tools) return part;
        const shorter = cut(part, Math.max(weighPart(part) - left, tools ? LEAST_OF_OLD_TOOLS : LEAST));
        left -= weighPart(part) - weighPart(shorter);
        return shorter;
      });
    }
  }

  const dropped = new Set<number>();
  for (const index of older) {
    // A result never stays without its call, nor an answer without its question.
    if (excess <= 0 && (at(index).role === "user" || (at(index).role === "assistant" && index > request))) break;
    if (excess <= 0 && verbatim && at(index).role === "assistant") break;
    change(index, () => []);
    dropped.add(index);
  }
  for (const index of dropped) if (!dropped.has(index + 1)) messages[index] = { role: "user", content: [text(GAP)] };
  return messages;
}

/** The largest size to which all of these can be limited, so that together they fit. */
function capFor(sizes: number[], room: number): number {
  let left = room;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = left / (sizes.length - index);
    if (size > share) return share;
    left -= size;
  }
  return Number.POSITIVE_INFINITY;
}

function cut(part: PromptPart, tokens: number): PromptPart {
  if (weighPart(part) <= tokens) return part;
  if (part.type === "text") return { ...part, text: cutText(part.text, tokens) };
  if (part.type === "tool-call") return { ...part, input: { shortened: cutText(textOf(part), tokens) } };
  if (part.type !== "tool-result") return withoutFiles(part, () => true, FILE_GAP);

  const files = filesIn(part);
  const room = tokens - sum(files.map(weighFile));
  if (files.length > 0 && room < LEAST)
    return cut(
      withoutFiles(part, () => true, FILE_GAP),
      tokens,
    );
  const value = cutText(textOf(part), room);
  if (files.length > 0) return { ...part, output: { type: "content", value: [text(value), ...(files as never[])] } };
  return { ...part, output: { type: part.output.type.startsWith("error") ? "error-text" : "text", value } };
}

/** Keeps the end too: that is where a long message has its question, and a log its outcome. It errs on the short side. */
function cutText(whole: string, tokens: number): string {
  const length = charactersFor(tokens * 0.98 - NOTE_TOKENS, whole);
  if (length >= whole.length) return whole;
  const [head, tail] = [whole.slice(0, Math.ceil(length * 0.75)), whole.slice(whole.length - Math.floor(length / 4))];
  const gap = `\n[${whole.length - length} characters are left out here, because the conversation is too long.]\n`;
  return head.toWellFormed() + gap + tail.toWellFormed();
}

function textOf(part: PromptPart): string {
  if (part.type === "tool-call") return JSON.stringify(part.input ?? {});
  if (part.type === "tool-result") return outputText(part.output);
  return "text" in part ? part.text : "";
}

function weighPart(part: PromptPart): number {
  return tokensIn(textOf(part)) + sum(filesIn(part).map(weighFile));
}

/** A picture costs the same tokens at any size, but a request is limited in bytes too. */
function weighFile(file: File): number {
  const bytesPerToken = file.mediaType.startsWith("image") ? 500 : file.mediaType.startsWith("text") ? 4 : 50;
  return Math.max(sizeOf(file) / bytesPerToken, FILE_TOKENS);
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
