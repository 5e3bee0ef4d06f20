import { approvedToolKey, toolKey } from "../../ai/loop.ts";
import { toPublicError } from "../../ai/public-errors.ts";
import { withBytesNoted } from "../../ai/stored-results.ts";
import { toJson } from "../../engine/json.ts";
import type { Ledger } from "../../engine/ledger.ts";
import { decode } from "../../engine/values.ts";
import type { Reply as SubtaskReply } from "../../tasks/trigger.ts";
import {
  asTool,
  cutOff,
  cutOffCall,
  isText,
  type Part,
  STAGE,
  stageOf,
  type ToolPart,
  withError,
  withOutput,
} from "../message/parts.ts";
import type { Reply } from "./reply.ts";

/** What it takes to find a response's tool calls in its journal. */
export interface Keying {
  streamKey: string | null;
  /** How many parts the message had when this response began. */
  baseLength: number;
}

interface Ended extends Keying {
  ledger: Ledger | undefined;
  /** Calls to leave open, because someone may yet answer them. */
  questions: string[];
  /** The model finished, rather than failing or being stopped. */
  finished: boolean;
}

/** The tool calls that have no final result, each with the key of its journal entry. */
export function* openCalls(
  parts: Part[],
  { streamKey, baseLength }: Keying,
): Generator<{ index: number; tool: ToolPart; key: string }> {
  let modelStep = -1;
  for (const [index, part] of parts.entries()) {
    if (part.type === "step-start" && index >= baseLength) modelStep++;
    const tool = asTool(part);
    if (!tool || stageOf(tool) === STAGE.settled) continue;
    const key =
      index < baseLength
        ? approvedToolKey(tool.approval?.id ?? "")
        : toolKey(streamKey ?? "", modelStep, tool.toolCallId);
    yield { index, tool, key };
  }
}

/**
 * Closes whatever a response left open, however it ended. Each tool call gets its true result from the journal:
 * a model that is told a refund did not run, when it did, will ask for it again.
 */
export function settleReply(reply: Reply, { ledger, questions, finished, ...keying }: Ended): void {
  for (const [index, part] of reply.parts.entries()) {
    if (isText(part) && part.state === "streaming") reply.update(index, cutOff(part));
  }
  for (const { index, tool, key } of openCalls(reply.parts, keying)) {
    if (questions.includes(tool.toolCallId)) continue;
    // A provider may give its own tool's result in a later step, or, once approved, under another id.
    if (tool.providerExecuted && (questions.length > 0 || (finished && tool.approval?.approved))) continue;
    reply.update(index, trueResult(tool, key, ledger));
  }
}

function trueResult(part: ToolPart, key: string, ledger: Ledger | undefined): ToolPart {
  const entry = ledger?.get(key);
  if (ledger && entry?.state === "succeeded") {
    const value = decode(ledger.read(key));
    const output = entry.kind === "subtask" ? (value as SubtaskReply).output : value;
    return { ...withOutput(part, toJson(output)), resultProviderMetadata: withBytesNoted(undefined, output) };
  }
  if (ledger && entry?.state === "failed")
    return withError(part, toPublicError(decode(ledger.read(key)) as Error).message);
  if (part.approval?.approved === false) return { ...part, state: "output-denied" };
  return (part.providerExecuted || stageOf(part) === STAGE.streaming ? cutOffCall : withError)(
    part,
    entry || (part.providerExecuted && stageOf(part) > STAGE.streaming)
      ? "The response ended while this tool was running. Its outcome is unknown: check whether it took effect before repeating it."
      : "The response ended before this tool started, so it did not run.",
  );
}
