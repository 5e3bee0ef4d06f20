import { convertToModelMessages, type ModelMessage, type UIMessage } from "ai";
import { asTool, isCutOff, isText, type Part } from "./parts.ts";

/** The transcript as a model should see it. */
export function toModelMessages(messages: UIMessage[]): Promise<ModelMessage[]> {
  return convertToModelMessages(messages.map((message) => ({ ...message, parts: message.parts.flatMap(forModel) })));
}

function forModel(part: Part): Part[] {
  // Providers refuse empty text, and reasoning that has no signature.
  if (part.type === "text" && part.text === "" && !part.providerMetadata) return [];
  if (isText(part) && isCutOff(part)) {
    return part.type === "text" && part.text.trim() ? [{ type: "text", text: part.text }] : [];
  }

  const tool = asTool(part);
  if (!tool?.approval || tool.state !== "output-denied") return [part];
  // The SDK would pass on the person's reason alone, which need not say that nothing happened.
  const reason = `The tool did not run, because it was not approved. ${tool.approval.reason ?? ""}`.trim();
  return [{ ...tool, approval: { ...tool.approval, reason } } as Part];
}
