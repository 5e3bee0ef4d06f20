import { convertToModelMessages, type ModelMessage, type UIMessage } from "ai";
import type { Loop } from "./loop.ts";

/**
 * The messages that join the conversation ahead of the loop's next model call. Taking them is journaled, so a replay
 * gets the same ones at the same step. With none waiting, nothing is written.
 */
export async function steeringMessages(loop: Loop, before: ModelMessage[]): Promise<ModelMessage[]> {
  const { caller } = loop.scope;
  const modelKey = `${loop.key}/${loop.modelStep + 1}`;
  const key = `${modelKey}+`;
  const decision = caller.has(key) || caller.has(modelKey) || carriesAnswer(before) ? undefined : loop.steer?.();
  if (!decision && !caller.has(key)) return [];

  const decide = () => decision ?? { value: [] };
  return convertToModelMessages(await loop.call<UIMessage[]>({ kind: "steering", name: "steering", key, decide }));
}

/** A provider acts on the approval of its own tool only if that comes last. */
function carriesAnswer(messages: ModelMessage[]): boolean {
  return messages
    .slice(messages.findLastIndex(({ role }) => role !== "tool") + 1)
    .some(
      ({ role, content }) =>
        role === "tool" && content.some((part) => part.type === "tool-approval-response" && part.providerExecuted),
    );
}
