import type { Tool, UIMessage } from "ai";
import * as z from "zod";
import type { Json } from "../engine/json.ts";
import { retryPolicy } from "../engine/retry.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { checkDefinition, checkSchema, checkSettings } from "../platform/input.ts";
import { lazyStrictObject } from "../platform/lazy.ts";
import { readScoring, SCORING_OPTIONS } from "../tasks/scoring.ts";
import { type AskOptions, ask } from "./ask.ts";
import { type AgentDefinition, type AgentOptions, CHAT_HOOKS, definitions } from "./definition.ts";
import { FixedReply } from "./fixed-reply.ts";
import { history } from "./history/ambient.ts";
import type { TurnResult } from "./state.ts";
import { subagentTool } from "./subagent.ts";

export interface Agent {
  readonly id: string;
  /** A tool that hands a job to this agent, as a subtask. Its output is the agent's whole message. */
  asTool(options?: { description?: string }): Tool<{ prompt: string }, UIMessage>;
  /** Sends a message from the server, and waits for the reply. In a task, the wait is durable. */
  ask(text: string, options?: AskOptions): Promise<TurnResult>;
}

const callable = z.custom((value) => typeof value === "function", "Expected a function");
const settings = z.object({
  description: z.string().optional(),
  steering: z.boolean().optional(),
  onAction: callable.optional(),
  messageMetadata: callable.optional(),
  storage: z.object({ load: callable, save: callable }).optional(),
  compaction: lazyStrictObject(() => ({
    model: z.custom(Boolean, "Expected a model"),
    maxTokens: z.number().int().min(1000).max(2_000_000).optional(),
    maxMessages: z.number().int().min(8).max(1000).optional(),
    instructions: z.string().optional(),
  })).optional(),
  ...Object.fromEntries(CHAT_HOOKS.map((name) => [name, callable.optional()])),
});

function agent<ClientData = Json | undefined, Action = never>(options: AgentOptions<ClientData, Action>): Agent {
  checkDefinition("agent", options, [
    "retry",
    "clientDataSchema",
    "actionSchema",
    ...SCORING_OPTIONS,
    ...Object.keys(settings.shape),
  ]);
  const { id, clientDataSchema, actionSchema, onAction } = options;
  const what = `Agent ${quote(id)}`;
  checkSchema(`${what}: its clientDataSchema`, clientDataSchema);
  checkSchema(`${what}: its actionSchema`, actionSchema);
  checkSettings(what, settings, options);
  if (!actionSchema !== !onAction) {
    throw new StintError("invalid_definition", `${what} needs both actionSchema and onAction, or neither.`);
  }

  const definition = {
    ...options,
    retry: retryPolicy(options.retry),
    scoring: readScoring(what, options),
  } as AgentDefinition;
  const defined: Agent = {
    id,
    asTool: (tool) => subagentTool(id, tool?.description ?? definition.description),
    ask: (text, options = {}) => ask(id, text, options),
  };
  definitions.set(defined, definition);
  return defined;
}

/** What `run` returns to say this, and call no model. */
function reply(text: string): FixedReply {
  return new FixedReply(text);
}

export const chat = { agent, history, reply };
