import { convertToModelMessages, type ModelMessage, type UIMessage } from "ai";
import { refusalForModel } from "../../ai/approval-wait.ts";
import { markStoredResults } from "../../ai/stored-results.ts";
import { asTool, isAdded, isCutOff, isData, isText, type Part, toolName } from "./parts.ts";

/** Of a message whose turn failed at once. It may be what the model could not take. */
export const MAX_UNANSWERED_CHARACTERS = 20_000;

/**
 * The transcript as a model should see it. Whatever a provider would refuse is left out: it would be sent again with
 * every later message, and the chat would never work again.
 */
export async function toModelMessages(messages: UIMessage[]): Promise<ModelMessage[]> {
  const lastSilence = messages.findLastIndex(isSilent);
  const visible = messages.map((message, index): UIMessage => {
    const parts = (index < lastSilence ? unbound(message) : message).parts.flatMap(readable);
    if (message.role === "assistant") return { ...message, parts: stepsOf(parts).flatMap(step) };
    // The SDK refuses a system message among the others, and so do some providers.
    const note: Part[] = message.role === "system" ? [{ type: "text", text: "[A note from the application]" }] : [];
    const own = parts.flatMap((part) => userPart(part, isSilent(messages[index + 1]), index < lastSilence));
    return { ...message, role: "user", parts: [...note, ...own] };
  });
  return markStoredResults(await convertToModelMessages(visible.filter(({ parts }) => parts.length > 0)));
}

/**
 * Anthropic refuses reasoning if anything before it has changed, as it has after a summary or an edit, and may have
 * after a failed turn. It does allow reasoning to be dropped from the start of the history.
 */
export function unbound(message: UIMessage): UIMessage {
  const isBound = (part: Part) => part.type === "reasoning" && part.providerMetadata?.anthropic !== undefined;
  return message.parts.some(isBound) ? { ...message, parts: message.parts.filter((part) => !isBound(part)) } : message;
}

/** The app's own code may attach a file by a link that only its page can follow. */
function readable(part: Part): Part[] {
  if (part.type === "file" && !URL.canParse(part.url))
    return [{ type: "text", text: `[An attached file: ${part.url}]` }];
  return isData(part) ? [] : [part];
}

/** A turn that ended before the model said anything. */
function isSilent(message: UIMessage | undefined): boolean {
  return message?.role === "assistant" && message.parts.every((part) => part.type === "step-start" || isAdded(part));
}

/** A file may be of a type that the model refuses, and a link that once worked may have expired. */
function userPart(part: Part, unanswered: boolean, beforeSilence: boolean): Part[] {
  if (part.type === "file" && (unanswered || (beforeSilence && !part.url.startsWith("data:")))) {
    return [
      { type: "text", text: `[An attached ${part.mediaType} file could not be used. Ask for it again if it matters.]` },
    ];
  }
  if (part.type !== "text") return [part];
  if (part.text.trim() === "") return [];
  const tooLong = unanswered && part.text.length > MAX_UNANSWERED_CHARACTERS;
  return [tooLong ? { ...part, text: `${part.text.slice(0, MAX_UNANSWERED_CHARACTERS).toWellFormed()} [cut]` } : part];
}

function stepsOf(parts: Part[]): Part[][] {
  const steps: Part[][] = [[]];
  for (const part of parts) part.type === "step-start" ? steps.push([part]) : steps.at(-1)?.push(part);
  return steps;
}

/** A `custom` part is a provider's own note, such as the one with which Anthropic opens every response. */
function isOutput(part: Part): boolean {
  return part.type === "text" ? part.text.trim() !== "" : !["reasoning", "step-start", "custom"].includes(part.type);
}

/** Providers take reasoning only whole, and only along with what it led to. A step that was cut short keeps its bare text. */
function step(parts: Part[]): Part[] {
  const whole = !parts.some(isCutOff) && parts.some(isOutput);
  return parts.flatMap((part): Part[] => {
    if (isText(part) && !whole)
      return part.type === "text" && part.text.trim() ? [{ type: "text", text: part.text }] : [];
    if (part.type === "text" && part.text === "" && !part.providerMetadata) return [];

    const tool = asTool(part);
    // The provider never issued this result, so it is told in words.
    if (tool && isCutOff(part)) return [{ type: "text", text: `[${toolName(tool)}: ${tool.errorText}]` }];
    if (!tool?.approval || tool.state !== "output-denied") return [part];
    // In this state the SDK words a rule's denial just as it did when the model first saw it.
    if (tool.approval.isAutomatic) return [{ ...tool, state: "approval-responded" } as Part];
    return [{ ...tool, approval: { ...tool.approval, reason: refusalForModel(tool.approval.reason) } } as Part];
  });
}
