import type { UIMessageChunk } from "ai";
import { withBytesNoted } from "../../ai/stored-results.ts";
import { deriveId } from "../../engine/ids.ts";
import { toJson } from "../../engine/json.ts";
import {
  asTool,
  indexOfCall,
  isAdded,
  lastStepStart,
  type Part,
  type TextPart,
  type ToolPart,
  withAnswer,
  withError,
  withOutput,
} from "./parts.ts";

type ToolChunk = Extract<UIMessageChunk, { type: `tool-${string}` }>;
type CallChunk = Extract<ToolChunk, { toolName: string }>;

/** Builds a message's parts from chunks, as the SDK's client does, but synchronously and without copying the message. */
export class Fold {
  readonly parts: Part[];
  readonly #openText = new Map<string, number>();
  /** The part that each of the SDK's approval ids is for. */
  readonly #approvals = new Map<string, number>();

  constructor(
    parts: Part[],
    private readonly messageId: string,
  ) {
    this.parts = parts.filter((part) => !isAdded(part));
  }

  /** Returns the index of the part that changed, if one did. Parts are replaced, never modified. */
  apply(chunk: UIMessageChunk): number | undefined {
    const end = this.parts.length;
    switch (chunk.type) {
      case "start-step":
        return this.#set(end, { type: "step-start" });
      case "text-start":
      case "reasoning-start": {
        const type = chunk.type === "text-start" ? "text" : "reasoning";
        this.#openText.set(`${type}:${chunk.id}`, end);
        return this.#set(end, { type, text: "", state: "streaming", providerMetadata: chunk.providerMetadata });
      }
      case "text-delta":
      case "reasoning-delta":
      case "text-end":
      case "reasoning-end": {
        const index = this.#openText.get(`${chunk.type.split("-")[0]}:${chunk.id}`);
        if (index === undefined) return undefined;
        const part = this.parts[index] as TextPart;
        return this.#set(index, {
          ...part,
          ...("delta" in chunk ? { text: part.text + chunk.delta } : { state: "done" }),
          ...("citations" in chunk && { citations: chunk.citations }),
          providerMetadata: chunk.providerMetadata ?? part.providerMetadata,
        });
      }
      case "file":
      case "reasoning-file":
      case "source-url":
      case "source-document":
      case "custom":
        return this.#set(end, chunk);
      default:
        return chunk.type.startsWith("tool-") ? this.#applyTool(chunk as ToolChunk) : undefined;
    }
  }

  #applyTool(chunk: ToolChunk): number | undefined {
    const index =
      chunk.type === "tool-approval-response"
        ? (this.#approvals.get(chunk.approvalId) ?? -1)
        : indexOfCall(this.parts, chunk.toolCallId);
    const part = asTool(this.parts[index]);
    if (part && chunk.type === "tool-approval-request") {
      this.#approvals.set(chunk.approvalId, index);
      // The SDK's id is random, and would differ on a replay. A provider's own must go back to it unchanged.
      const approvalId = part.providerExecuted
        ? chunk.approvalId
        : deriveId("apr", this.messageId, index, part.toolCallId);
      return this.#set(index, advance(part, { ...chunk, approvalId }));
    }
    if (!("toolName" in chunk)) return part && this.#set(index, advance(part, chunk));
    return part && index > lastStepStart(this.parts)
      ? this.#set(index, call(part, chunk))
      : this.#set(this.parts.length, call(undefined, chunk));
  }

  #set(index: number, part: Part | ToolPart): number {
    this.parts[index] = part as Part;
    return index;
  }
}

function call(earlier: ToolPart | undefined, chunk: CallChunk): ToolPart {
  const dynamic = earlier ? earlier.type === "dynamic-tool" : chunk.dynamic;
  const part: ToolPart = {
    ...(dynamic ? { type: "dynamic-tool", toolName: chunk.toolName } : { type: `tool-${chunk.toolName}` }),
    toolCallId: chunk.toolCallId,
    state: "input-available",
    title: chunk.title ?? earlier?.title,
    toolMetadata: (chunk.toolMetadata as ToolPart["toolMetadata"]) ?? earlier?.toolMetadata,
    providerExecuted: chunk.providerExecuted ?? earlier?.providerExecuted,
    callProviderMetadata: chunk.providerMetadata ?? earlier?.callProviderMetadata,
  };
  if (chunk.type === "tool-input-start")
    return { ...part, state: "input-streaming", inputEncoding: chunk.inputEncoding };
  if (chunk.type === "tool-input-available") return { ...part, input: toJson(chunk.input) };
  // As the SDK gives it to the model's next step, so that later turns do not change it. The error quotes the text.
  return withError({ ...part, input: typeof chunk.input === "object" ? toJson(chunk.input) : {} }, chunk.errorText);
}

function advance(part: ToolPart, chunk: Exclude<ToolChunk, CallChunk>): ToolPart {
  switch (chunk.type) {
    case "tool-input-delta":
      return { ...part, rawInput: (part.rawInput ?? "") + chunk.inputTextDelta };
    case "tool-approval-request": {
      const { approvalId: id, reason: requestReason, isAutomatic, signature, inputSchemaInput } = chunk;
      const schemaInput = "inputSchemaInput" in chunk && { inputSchemaInput };
      return {
        ...part,
        state: "approval-requested",
        approval: { id, requestReason, isAutomatic, signature, ...schemaInput },
      };
    }
    case "tool-approval-response":
      return withAnswer(part, chunk.approved, chunk.reason);
    case "tool-output-denied":
      return { ...part, state: "output-denied" };
    case "tool-output-available": {
      const resultProviderMetadata = withBytesNoted(chunk.providerMetadata, chunk.output);
      return { ...withOutput(part, toJson(chunk.output)), preliminary: chunk.preliminary, resultProviderMetadata };
    }
    case "tool-output-error":
      return { ...withError(part, chunk.errorText), resultProviderMetadata: chunk.providerMetadata };
  }
}
