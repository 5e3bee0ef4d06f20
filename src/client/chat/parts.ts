import { isToolUIPart, type UIMessage } from "ai";

export type Part = UIMessage["parts"][number];

export const STAGE = { streaming: 0, complete: 1, asked: 2, answered: 3, preliminary: 4, settled: 5 };

/** How far a part has come. It only ever moves forward. */
export function stageOf(part: Part): number {
  const state = "state" in part ? part.state : undefined;
  if (state === "streaming" || state === "input-streaming") return STAGE.streaming;
  if (!isToolUIPart(part) || state === "input-available") return STAGE.complete;
  if (state === "approval-requested") return STAGE.asked;
  if (state === "approval-responded") return STAGE.answered;
  return "preliminary" in part && part.preliminary ? STAGE.preliminary : STAGE.settled;
}

/** The server shows such a call only once its step is stored, so no retry can take that step back. */
export function commitsStep(part: Part): boolean {
  if (!isToolUIPart(part)) return false;
  return part.providerExecuted ? part.approval !== undefined : stageOf(part) >= STAGE.complete;
}
