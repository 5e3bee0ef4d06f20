import { digest } from "../../engine/ids.ts";
import type { PromptMessage, PromptPart } from "../provider-types.ts";

export type PartOf<Type> = Extract<PromptPart, { type: Type }>;
export type ToolOutput = PartOf<"tool-result">["output"];
export type File = Pick<PartOf<"file">, "data" | "mediaType" | "filename">;

/** A message that is not an instruction. One with no content is left out of the request. */
export type Message = Exclude<PromptMessage, { role: "system" }>;

export function text(content: string): PartOf<"text"> {
  return { type: "text", text: content };
}

export function partsOf(message: Message): PromptPart[] {
  return message.content;
}

export function mapParts(message: Message, change: (part: PromptPart) => PromptPart | PromptPart[]): Message {
  return { ...message, content: partsOf(message).flatMap(change) } as Message;
}

/** Attached, made by the model, or returned by a tool. */
export function filesIn(part: PromptPart): File[] {
  if (part.type === "file") return [part];
  if (part.type !== "tool-result" || part.output.type !== "content") return [];
  return part.output.value.filter((item) => item.type === "file");
}

/** Puts a note in the place of each file that `gone` picks. */
export function withoutFiles(part: PromptPart, gone: (file: File) => boolean, why: string): PromptPart {
  const note = ({ filename, mediaType }: File) =>
    text(`[A file (${[filename && JSON.stringify(filename), mediaType].filter(Boolean).join(", ")}) ${why}]`);
  if (part.type === "file") return gone(part) ? note(part) : part;
  if (part.type !== "tool-result" || part.output.type !== "content") return part;
  const value = part.output.value.map((item) => (item.type === "file" && gone(item) ? note(item) : item));
  return { ...part, output: { ...part.output, value } };
}

/** In bytes. It is 0 for a file that the provider fetches. */
export function sizeOf({ data }: File): number {
  if (data.type === "text") return data.text.length;
  if (data.type !== "data") return 0;
  return typeof data.data === "string" ? Math.floor(data.data.length * 0.75) : data.data.length;
}

/** Recognises a file in a later request, without reading all of it. */
export function fileId(file: File): string {
  const { data, mediaType, filename } = file;
  const sample = data.type === "data" ? String(data.data.slice(-256)) : JSON.stringify(data).slice(-2000);
  return digest(JSON.stringify([mediaType, filename, sizeOf(file), sample])).slice(0, 12);
}

export function outputText(output: ToolOutput): string {
  if (output.type === "execution-denied") return output.reason ?? "The tool did not run.";
  if (output.type === "content") return output.value.map((item) => (item.type === "text" ? item.text : "")).join("\n");
  return output.type === "text" || output.type === "error-text" ? output.value : JSON.stringify(output.value ?? null);
}

/** Where the messages that the model has yet to answer begin. */
export function unansweredFrom(messages: Message[]): number {
  return messages.findLastIndex(({ role }) => role === "assistant") + 1;
}
