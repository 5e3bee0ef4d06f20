import type { UIMessage } from "ai";
import { randomId } from "../../engine/ids.ts";
import { asTool, isAdded, type Part, relayedApproval, STAGE, stageOf, stepsOf } from "../message/parts.ts";
import type { TranscriptChange } from "./changes.ts";
import type { Transcript } from "./transcript.ts";

// Regenerating, editing and undoing take back words. They cannot take back what an approved tool did, so its call stays
// in the transcript. Otherwise nobody would see that a refund was paid, and the model would ask to pay it again.

/** How to answer a message again: the changes to make, and the parts that the new reply starts with. */
export interface Redo {
  changes: TranscriptChange[];
  kept: Part[];
}

/** Keeps the reply up to its last tool that was approved or denied, and what the person added to it by steering. */
export function regenerate(transcript: Transcript, { id, position }: { id: string; position: number }): Redo {
  const next = transcript.after(position);
  const reply = next?.role === "assistant" ? next : undefined;
  const parts = (reply && transcript.at(reply.position)?.parts) ?? [];
  const decided = stepsOf(parts)
    .slice(0, stepsOf(parts).findLastIndex(hasAnswer([true, false])) + 1)
    .flat();
  const length = decided.findLastIndex((part) => asTool(part) || isAdded(part)) + 1;
  const steering = parts.slice(length).filter((part) => part.type === "steering-message");
  const kept = [...parts.slice(0, length), ...approvedAfter(transcript, reply?.position ?? position)];

  const truncate = { op: "truncate", afterId: id } as const;
  if (kept.length > 0) return { changes: [truncate], kept: [...kept, ...steering] };
  const puts = steering.map(({ id, parts }): TranscriptChange => ({ op: "put", message: { id, role: "user", parts } }));
  return { changes: [truncate, ...puts], kept };
}

export function edit(transcript: Transcript, message: UIMessage, position: number): Redo {
  return {
    changes: [
      { op: "truncate", afterId: message.id },
      { op: "put", message },
    ],
    kept: approvedAfter(transcript, position),
  };
}

/** What the server has posted since the exchange is not the person's to take back. */
export function undo(transcript: Transcript, { id, position }: { id: string; position: number }): TranscriptChange[] {
  const reply = transcript.after(position);
  if (reply?.role !== "assistant") return [{ op: "remove", id }];
  const parts = approvedIn(transcript.at(reply.position) as UIMessage);
  const message: UIMessage = { id: randomId("msg"), role: "assistant", parts };
  return [
    { op: "remove", id: reply.id },
    { op: "remove", id },
    ...(parts.length > 0 ? [{ op: "put", message } as const] : []),
  ];
}

function approvedAfter(transcript: Transcript, position: number): Part[] {
  const parts: Part[] = [];
  for (const { message } of transcript.oldestFirst(position + 1, transcript.end)) parts.push(...approvedIn(message));
  return parts;
}

/** The calls of each step in which one was approved. A sub-agent's approval does not say which call it belongs to. */
function approvedIn({ role, parts }: UIMessage): Part[] {
  if (role !== "assistant") return [];
  return stepsOf(parts)
    .filter(hasAnswer([true]))
    .flatMap((step) => [{ type: "step-start" }, ...step.filter((part) => asTool(part) || relayedApproval(part))]);
}

/** A provider gives the result of its own approved tool in the next step, so that step counts too. */
function hasAnswer(answers: boolean[]) {
  const answered = (part: Part) => {
    const relayed = relayedApproval(part);
    const approved = relayed ? relayed.status === "approved" : asTool(part)?.approval?.approved;
    return approved !== undefined && answers.includes(approved);
  };
  const calls = (step: Part[] = []) => step.flatMap((part) => asTool(part) ?? []);
  return (step: Part[], index: number, steps: Part[][]): boolean =>
    step.some(answered) ||
    (calls(steps[index - 1]).some((call) => stageOf(call) === STAGE.answered) &&
      calls(step).some((call) => call.providerExecuted));
}
