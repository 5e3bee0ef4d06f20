import type { ModelMessage } from "ai";
import type { streamText } from "../ai/text.ts";
import type { Json } from "../engine/json.ts";
import { type RetryOptions, type RetryPolicy, retryPolicy } from "../engine/retry.ts";
import { StintError } from "../engine/stint-error.ts";
import { checkDefinition } from "../platform/input.ts";
import type { Auth } from "../platform/owner.ts";
import { Registry } from "../platform/registry.ts";

export interface AgentArguments {
  /** The conversation so far, from the server's own transcript. */
  messages: ModelMessage[];
  /** Stint's `streamText`. Return its result. */
  streamText: typeof streamText;
  chatId: string;
  /** Sent by the client with the message. Treat it as untrusted. */
  clientData: Json | undefined;
  /** Whoever sent the message. */
  auth: Auth;
  /** Aborted when the response is stopped or over. */
  signal: AbortSignal;
}

/** What `streamText` returns, whatever its tools. */
type AnyStream = { toUIMessageStream: unknown };

export interface AgentOptions {
  id: string;
  /** The default for its model calls and steps. */
  retry?: RetryOptions;
  /** Produces one response. It is replayed after a crash or a wait, so keep I/O inside tools and steps. */
  run(args: AgentArguments): AnyStream | Promise<AnyStream>;
}

export interface Agent {
  readonly id: string;
}

export interface AgentDefinition extends AgentOptions {
  retry: RetryPolicy;
}

const definitions = new WeakMap<Agent, AgentDefinition>();

export const agents = new Registry<AgentDefinition>("agent");

export const chat = {
  agent(options: AgentOptions): Agent {
    checkDefinition("agent", options, ["retry"]);
    const agent = { id: options.id };
    definitions.set(agent, { ...options, retry: retryPolicy(options.retry) });
    return agent;
  },
};

export function agentDefinition(agent: Agent): AgentDefinition {
  const definition = definitions.get(agent);
  if (definition) return definition;
  throw new StintError("invalid_definition", "createApp({ agents }) takes what chat.agent() returns.");
}
