import { safeValidateUIMessages, type UIMessage } from "ai";
import { toJson } from "../../engine/json.ts";
import { quote, StintError } from "../../engine/stint-error.ts";
import { checkInput, describeIssues } from "../../platform/input.ts";
import { checkMessageSize, identifier } from "../requests.ts";
import { asTool, isText, type Part, STAGE, stageOf, withError } from "./parts.ts";

/** A message as the server's own code gives it: `text`, or `parts`. */
export interface NewMessage {
  id?: string;
  /** Default "assistant". */
  role?: UIMessage["role"];
  text?: string;
  parts?: UIMessage["parts"];
  metadata?: unknown;
}

export function toMessage(
  { id, role = "assistant", text, parts, metadata }: NewMessage,
  newId: () => string,
): UIMessage {
  if ((text === undefined) === (parts === undefined) || text?.trim() === "") {
    throw new StintError("invalid_request", "Give the message either some text, or parts.");
  }
  return {
    id: id ?? newId(),
    role,
    ...(metadata !== undefined && { metadata }),
    parts: parts ?? [{ type: "text", text: String(text) }],
  };
}

/**
 * A message from the app's code or database, made fit for a transcript. One that the SDK cannot read, or that leaves a
 * tool call open, would be sent with every later message, and the chat would never work again.
 */
export async function readMessage(given: unknown): Promise<UIMessage> {
  const message = toJson(given) as unknown as UIMessage;
  // The SDK wants at least one part, but the reply of a turn that failed at once has none.
  const empty = message?.role === "assistant" && Array.isArray(message.parts) && message.parts.length === 0;
  const result = await safeValidateUIMessages({
    messages: [empty ? { ...message, parts: [{ type: "step-start" }] } : message],
  });
  if (!result.success) {
    const issues = (result.error.cause as { issues?: { message: string; path: PropertyKey[] }[] } | undefined)?.issues;
    const problem = issues
      ? describeIssues(issues.map((issue) => ({ ...issue, path: issue.path.slice(1) })))
      : "its shape";
    throw new StintError(
      "invalid_request",
      `Message ${quote(String(message?.id))} is not a UIMessage of the AI SDK, so nothing was stored. Fix ${problem}`,
    );
  }
  checkInput(identifier, message.id);
  return { ...message, parts: message.parts.map(finished) };
}

export async function checkMessage(given: unknown): Promise<UIMessage> {
  const message = await readMessage(given);
  checkMessageSize(message);
  return message;
}

function finished(part: Part): Part {
  if (isText(part) && part.state === "streaming") return { ...part, state: "done" };
  const tool = asTool(part);
  if (!tool || stageOf(tool) === STAGE.settled || (tool.providerExecuted && tool.approval?.approved)) return part;
  // An approval counts only if this chat asked for it.
  const { approval, ...call } = tool;
  return withError(call, "No result was recorded for this call, so its outcome is unknown.") as Part;
}
