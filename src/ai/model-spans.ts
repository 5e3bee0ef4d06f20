import type { Attributes } from "../engine/journal.ts";
import { preview } from "../engine/json.ts";
import { clock } from "../platform/clock.ts";
import { answererOf, type ProviderMetadata } from "./answerer.ts";
import { costOf, type Tokens } from "./prices.ts";

/** What a provider's prompt, a provider's result and the SDK's own messages have in common. */
export interface Part {
  type: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  output?: unknown;
  result?: unknown;
  mediaType?: string;
}

export interface Message {
  role: string;
  content: string | readonly Part[];
}

export interface ModelRequest {
  operation: string;
  provider: string;
  modelId: string;
  /** With the instructions first, as system messages. */
  messages?: readonly Message[];
  /** Of a call that takes no messages. */
  input?: unknown;
  temperature?: number;
  maxOutputTokens?: number;
  tools?: readonly { name?: unknown }[];
}

export interface ModelResponse {
  modelId?: string;
  parts?: readonly Part[];
  /** Of a call that gives no message. */
  output?: unknown;
  finishReason?: string;
  tokens?: Tokens;
  firstChunkMs?: number;
  providerMetadata?: ProviderMetadata;
}

/** The SDK's telemetry options for one call, and attributes to add. */
export interface Recorded {
  labels?: Attributes;
  recordInputs?: boolean;
  recordOutputs?: boolean;
}

/** The attributes of a tool's span, as far as its call's telemetry records them. */
export function describeTool({ input, output }: { input?: unknown; output?: unknown }, recorded: Recorded): Attributes {
  return {
    ...(input !== undefined && recorded.recordInputs !== false && { input: preview(input, "input") }),
    ...(output !== undefined && recorded.recordOutputs !== false && { output: preview(output, "output") }),
  };
}

/** The attributes of a model call's span, under OpenTelemetry's GenAI names. A failed attempt has no response. */
export function describeModelCall(
  request: ModelRequest,
  response?: ModelResponse,
  recorded: Recorded = {},
): Attributes {
  // The SDK adds the API to the name, as in "openai.responses".
  const provider = String(request.provider).split(".", 1)[0] as string;
  const attributes = {
    ...recorded.labels,
    "gen_ai.operation.name": request.operation,
    "gen_ai.provider.name": provider,
    "gen_ai.request.model": preview(request.modelId, null, 256),
    "gen_ai.request.temperature": request.temperature,
    "gen_ai.request.max_tokens": request.maxOutputTokens,
    tools: request.tools?.length ? preview(request.tools.map(({ name }) => name)) : undefined,
    ...(recorded.recordInputs !== false && describeInput(request)),
    ...(response && describeResponse(provider, String(request.modelId), response)),
    ...(response && recorded.recordOutputs !== false && describeOutput(response)),
  };
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined)) as Attributes;
}

/** Only the messages that are new since the model last spoke, or a long chat would be stored once for each call. */
function describeInput({ messages, input }: ModelRequest) {
  if (!messages) return { input: preview(input, "input") };
  const start = Math.max(
    messages.findIndex(({ role }) => role !== "system"),
    0,
  );
  const fresh = Math.max(start, messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const instructed = start > 0 && messages.at(-1)?.role !== "tool";
  return {
    "gen_ai.system_instructions": instructed ? preview(messages.slice(0, start).flatMap(partsOf)) : undefined,
    "gen_ai.input.messages": preview(
      messages.slice(fresh).map((message) => ({ role: message.role, parts: partsOf(message) })),
    ),
    earlierMessages: fresh - start,
  };
}

function describeResponse(provider: string, asked: string, response: ModelResponse) {
  const { finishReason, firstChunkMs } = response;
  const tokens: Tokens = Object.fromEntries(
    Object.entries(response.tokens ?? {}).filter(([, count]) => Number.isFinite(count)),
  );
  const answerer = answererOf({ provider, model: asked }, response);
  return {
    "gen_ai.provider.name": answerer.provider,
    "gen_ai.response.model": answerer.model && preview(answerer.model, null, 256),
    "gen_ai.response.finish_reasons": finishReason && [finishReason],
    "gen_ai.response.time_to_first_chunk": firstChunkMs === undefined ? undefined : Math.round(firstChunkMs) / 1000,
    "gen_ai.usage.input_tokens": tokens.input,
    "gen_ai.usage.cache_read.input_tokens": tokens.cacheRead,
    "gen_ai.usage.cache_creation.input_tokens": tokens.cacheWrite,
    "gen_ai.usage.output_tokens": tokens.output,
    "gen_ai.usage.reasoning.output_tokens": tokens.reasoning,
    "gen_ai.usage.cost": costOf({ ...answerer, asked, tokens }, clock.now()),
  };
}

function describeOutput({ parts, output, finishReason }: ModelResponse) {
  if (!parts) return { output: preview(output, "output") };
  const message = { role: "assistant", finish_reason: finishReason, parts: partsOf({ content: parts }) };
  return { "gen_ai.output.messages": preview([message]) };
}

/** A file is named by its type. Its bytes would crowd out the text. */
function partsOf({ content }: Pick<Message, "content">): object[] {
  if (typeof content === "string") return [{ type: "text", content }];
  return content.map(({ type, text, toolCallId: id, toolName: name, input, output, result, mediaType }) => {
    if (type === "text" || type === "reasoning") return { type, content: text };
    if (type === "tool-call") return { type: "tool_call", id, name, arguments: parsed(input) };
    if (type === "tool-result") return { type: "tool_call_response", id, response: output ?? result };
    return { type, mime_type: mediaType };
  });
}

/** A provider gives a tool's input as text, which the model may have got wrong. */
function parsed(input: unknown): unknown {
  try {
    return typeof input === "string" ? JSON.parse(input) : input;
  } catch {
    return input;
  }
}
