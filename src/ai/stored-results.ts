import type { ModelMessage, ToolSet } from "ai";
import { asError } from "../engine/errors.ts";
import { logger } from "../engine/logger.ts";

/** Results as a transcript holds them: the tool's whole output, whatever the tool chose to show a model. */
const stored = new WeakSet<object>();

export function markStoredResults(messages: ModelMessage[]): ModelMessage[] {
  for (const { role, content } of messages) {
    if (role === "tool") for (const part of content) if (part.type === "tool-result") stored.add(part.output);
  }
  return messages;
}

/** The transcript is read before the agent has named its tools, so their `toModelOutput` is applied here. */
export async function withModelOutputs(messages: ModelMessage[], tools: ToolSet): Promise<ModelMessage[]> {
  const inputs = new Map<string, unknown>();
  const converted: ModelMessage[] = [];
  for (const message of messages) {
    if (message.role === "assistant" && Array.isArray(message.content)) {
      for (const part of message.content) if (part.type === "tool-call") inputs.set(part.toolCallId, part.input);
    }
    if (message.role !== "tool") {
      converted.push(message);
      continue;
    }
    const content = message.content.map(async (part) => {
      if (part.type !== "tool-result" || !stored.has(part.output)) return part;
      const { toolCallId, toolName, output } = part;
      const convert = tools[toolName]?.toModelOutput;
      if (!convert || (output.type !== "json" && output.type !== "text")) return part;
      try {
        return {
          ...part,
          output: await convert({ toolCallId, input: inputs.get(toolCallId) as never, output: output.value as never }),
        };
      } catch (error) {
        // It would throw on every later turn too. The whole output will not do instead, as it may be meant to stay hidden.
        logger.warn(`toModelOutput of ${toolName} failed on a stored result`, { error: asError(error).message });
        return {
          ...part,
          output: { type: "text", value: "The tool ran. Its result can no longer be shown." },
        } as const;
      }
    });
    converted.push({ ...message, content: await Promise.all(content) });
  }
  return converted;
}
