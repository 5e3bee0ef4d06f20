import { Buffer } from "node:buffer";
import {
  isToolUIPart,
  type ModelMessage,
  type ProviderMetadata,
  type ToolResultPart,
  type ToolSet,
  type UIMessage,
} from "ai";
import { asError } from "../engine/errors.ts";
import { logger } from "../engine/logger.ts";
import { defaultModelOutput } from "./tool-images.ts";

type Path = string[];

/** Deeper than this, bytes are not looked for. */
const MAX_DEPTH = 8;

/**
 * Results as a transcript holds them: the tool's whole output, whatever the tool chose to show a model.
 * Each has the places in it that were bytes.
 */
const stored = new WeakMap<object, unknown>();

/** Notes in a result's metadata where its output has bytes, which a transcript holds as base64. */
export function withBytesNoted(metadata: ProviderMetadata | undefined, output: unknown): ProviderMetadata | undefined {
  const bytes: Path[] = [];
  const seen = new Set<object>();
  const visit = (value: unknown, path: Path): void => {
    if (typeof value !== "object" || value === null || path.length > MAX_DEPTH) return;
    if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return void bytes.push(path);
    if (seen.has(value)) return;
    seen.add(value);
    for (const [name, field] of Object.entries(value)) if (typeof field === "object") visit(field, [...path, name]);
    seen.delete(value);
  };
  visit(output, []);
  return bytes.length > 0 ? { ...metadata, stint: { bytes } } : metadata;
}

/** `messages` are `transcript`, converted. */
export function markStoredResults(messages: ModelMessage[], transcript: UIMessage[]): ModelMessage[] {
  // Some providers use the same ids in every step, so each id has a list.
  const notes = Map.groupBy(
    transcript.flatMap(({ parts }) => parts.filter(isToolUIPart)).filter(({ state }) => state === "output-available"),
    ({ toolCallId }) => toolCallId,
  );
  for (const { content } of messages) {
    for (const part of typeof content === "string" ? [] : content) {
      if (part.type !== "tool-result" || (part.output.type !== "json" && part.output.type !== "text")) continue;
      const source = notes.get(part.toolCallId)?.shift() as { resultProviderMetadata?: ProviderMetadata } | undefined;
      stored.set(part.output, source?.resultProviderMetadata?.stint?.bytes);
    }
  }
  return messages;
}

/** The transcript is read before the agent has named its tools, so what a model sees of their results is made here. */
export async function withModelOutputs(messages: ModelMessage[], tools: ToolSet = {}): Promise<ModelMessage[]> {
  const inputs = new Map<string, unknown>();
  const converted: ModelMessage[] = [];
  for (const message of messages) {
    const content = [];
    let changed = false;
    for (const part of typeof message.content === "string" ? [] : message.content) {
      if (part.type === "tool-call") inputs.set(part.toolCallId, part.input);
      const isStored = part.type === "tool-result" && stored.has(part.output);
      const output = isStored && (await modelOutput(part, inputs.get(part.toolCallId), tools, message.role));
      content.push(output ? { ...part, output } : part);
      changed ||= Boolean(output);
    }
    converted.push(changed ? ({ ...message, content } as ModelMessage) : message);
  }
  return converted;
}

/** Nothing, if the stored result is right as it is. */
async function modelOutput(
  { toolCallId, toolName, output }: ToolResultPart,
  input: unknown,
  tools: ToolSet,
  role: ModelMessage["role"],
): Promise<ToolResultPart["output"] | undefined> {
  const { value } = output as { value: unknown };
  const tool = Object.hasOwn(tools, toolName) ? tools[toolName] : undefined;
  if (!tool?.toModelOutput) {
    // A provider reads the results of the tools that it defines.
    const given = role === "tool" && tool?.type !== "provider" ? defaultModelOutput(value) : undefined;
    return given?.type === "content" ? given : undefined;
  }
  try {
    const paths = (stored.get(output) ?? []) as Path[];
    return await tool.toModelOutput({
      toolCallId,
      input: input as never,
      output: paths.reduce(withBytesAt, value) as never,
    });
  } catch (error) {
    // It would throw on every later turn too. The whole output will not do instead, as it may be meant to stay hidden.
    logger.warn(`toModelOutput of ${toolName} failed on a stored result`, { error: asError(error).message });
    return { type: "text", value: "The tool ran. Its result can no longer be shown." };
  }
}

function withBytesAt(value: unknown, [name, ...rest]: Path): unknown {
  if (name === undefined) return typeof value === "string" ? Buffer.from(value, "base64") : value;
  if (typeof value !== "object" || value === null || !Object.hasOwn(value, name)) return value;
  const field = withBytesAt((value as Record<string, unknown>)[name], rest);
  return Array.isArray(value) ? value.with(Number(name), field) : { ...value, [name]: field };
}
