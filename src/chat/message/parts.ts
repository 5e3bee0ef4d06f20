import type { ProviderMetadata, UIMessage } from "ai";
import type { ApprovalResource } from "../../approvals/resources.ts";

export type Part = UIMessage["parts"][number];
export type TextPart = Extract<Part, { type: "text" | "reasoning" }>;

export type DataPart = Extract<Part, { type: `data-${string}` }>;

/** The SDK's tool parts as one flat type, which is how they are built up. */
export interface ToolPart {
  type: `tool-${string}` | "dynamic-tool";
  toolName?: string;
  toolCallId: string;
  state:
    | "input-streaming"
    | "input-available"
    | "approval-requested"
    | "approval-responded"
    | "output-available"
    | "output-error"
    | "output-denied";
  title?: string;
  toolMetadata?: Record<string, never>;
  providerExecuted?: boolean;
  callProviderMetadata?: ProviderMetadata;
  resultProviderMetadata?: ProviderMetadata;
  inputEncoding?: "json" | "text";
  rawInput?: string;
  input?: unknown;
  output?: unknown;
  preliminary?: boolean;
  errorText?: string;
  approval?: {
    id: string;
    approved?: boolean;
    reason?: string;
    requestReason?: string;
    isAutomatic?: boolean;
    signature?: string;
    inputSchemaInput?: unknown;
  };
}

export function asTool(part: Part | undefined): ToolPart | undefined {
  return part && (part.type === "dynamic-tool" || part.type.startsWith("tool-")) ? (part as ToolPart) : undefined;
}

export function isText(part: Part | undefined): part is TextPart {
  return part?.type === "text" || part?.type === "reasoning";
}

export function isData(part: Part): part is DataPart {
  return part.type.startsWith("data-");
}

/** Whether it was added beside the model's own stream, so that a replay of that stream does not produce it. */
export function isAdded(part: Part): part is Extract<Part, { type: `data-${string}` | "steering-message" }> {
  return isData(part) || part.type === "steering-message";
}

/** How a sub-agent's approval shows in its parent's reply. */
export function approvalPart(approval: ApprovalResource): DataPart {
  return { type: "data-stint-approval", id: approval.id, data: approval };
}

export function relayedApproval(part: Part): ApprovalResource | undefined {
  return part.type === "data-stint-approval" ? (part.data as ApprovalResource) : undefined;
}

export function stepsOf(parts: Part[]): Part[][] {
  const steps: Part[][] = [[]];
  for (const part of parts) part.type === "step-start" ? steps.push([part]) : steps.at(-1)?.push(part);
  return steps;
}

/** The text of a reply's last step. What came before it was said on the way. */
export function answerOf({ parts }: UIMessage): string {
  return parts
    .slice(lastStepStart(parts) + 1)
    .map((part) => (part.type === "text" ? part.text : ""))
    .join("");
}

export function toolName(part: ToolPart): string {
  return part.toolName ?? part.type.slice("tool-".length);
}

/** A tool part only ever moves up this scale. */
export const STAGE = { streaming: 0, called: 1, asked: 2, answered: 3, preliminary: 4, settled: 5 } as const;

export function stageOf(part: ToolPart): number {
  if (part.state === "input-streaming") return STAGE.streaming;
  if (part.state === "input-available") return STAGE.called;
  if (part.state === "approval-requested") return STAGE.asked;
  if (part.state === "approval-responded") return STAGE.answered;
  return part.preliminary ? STAGE.preliminary : STAGE.settled;
}

/** The latest, since some providers use the same ids in every step. -1 if there is none. */
export function indexOfCall(parts: Part[], toolCallId: string): number {
  return parts.findLastIndex((part) => asTool(part)?.toolCallId === toolCallId);
}

export function lastStepStart(parts: Part[]): number {
  return parts.findLastIndex(({ type }) => type === "step-start");
}

/**
 * How many parts are certain to stand. Tool calls are shown only once their model step has committed, so a last step
 * without one may be a failed attempt's. A step with one is never reset: a client may have answered it already.
 */
export function committedLength(parts: Part[]): number {
  const content = lastStepStart(parts) + 1;
  const committed = parts.slice(content).some((part) => {
    const tool = asTool(part);
    // A provider's own tools run, and are shown, while the model is still streaming.
    return tool && (tool.providerExecuted ? tool.approval : stageOf(tool) >= STAGE.called);
  });
  return committed ? parts.length : content;
}

export function withOutput(part: ToolPart, output: unknown): ToolPart {
  return { ...settled(part), state: "output-available", output };
}

export function withError(part: ToolPart, errorText: string): ToolPart {
  return { ...settled(part), state: "output-error", errorText };
}

/** A refusal settles the call there and then. An approved call goes on to run. */
export function withAnswer(part: ToolPart, approved: boolean, reason: string | undefined): ToolPart {
  const approval = { id: "", ...part.approval, approved, reason };
  return { ...part, state: approved ? "approval-responded" : "output-denied", approval };
}

function settled({ rawInput, inputEncoding, output, preliminary, ...part }: ToolPart): ToolPart {
  return { ...part, input: part.input ?? {} };
}

const CUT_OFF = { stint: { cutOff: true } };

/** Ends text that was stopped half way. Its provider's metadata goes, as it would vouch for text that is not there. */
export function cutOff(part: TextPart): TextPart {
  return { ...part, state: "done", providerMetadata: CUT_OFF };
}

/** Ends a call that the provider never finished making, or running. */
export function cutOffCall(part: ToolPart, errorText: string): ToolPart {
  return { ...withError(part, errorText), resultProviderMetadata: CUT_OFF };
}

export function isCutOff(part: Part): boolean {
  return (isText(part) ? part.providerMetadata : asTool(part)?.resultProviderMetadata)?.stint?.cutOff === true;
}
