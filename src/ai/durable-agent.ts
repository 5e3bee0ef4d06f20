import {
  type Agent,
  type GenerateTextResult,
  type OutputInterface,
  type StreamTextResult,
  ToolLoopAgent,
  type ToolSet,
} from "ai";
import { currentScope } from "../engine/scope.ts";
import { StintError } from "../engine/stint-error.ts";
import { checkOptions } from "../platform/input.ts";
import { Loop } from "./loop.ts";
import { generateText, type StintOptions, streamText } from "./text.ts";

type Context = Record<string, unknown>;

/** A `ToolLoopAgent` whose model calls and tool calls are steps. */
export interface DurableAgent<
  CallOptions = never,
  Tools extends ToolSet = ToolSet,
  RuntimeContext extends Context = Context,
  Out extends OutputInterface = never,
> extends Agent<CallOptions, Tools, RuntimeContext, Out> {
  generate(
    options: Parameters<ToolLoopAgent<CallOptions, Tools, RuntimeContext, Out>["generate"]>[0] & StintOptions<Tools>,
  ): Promise<GenerateTextResult<Tools, RuntimeContext, Out>>;
  stream(
    options: Parameters<ToolLoopAgent<CallOptions, Tools, RuntimeContext, Out>["stream"]>[0] & StintOptions<Tools>,
  ): Promise<StreamTextResult<Tools, RuntimeContext, Out>>;
}

type Call = Parameters<DurableAgent["stream"]>[0];
type Options = Record<string, unknown>;

/** An agent and a call may both have each of these. After its name comes its deprecated one. */
const HOOKS = [
  ["onStart", "experimental_onStart"],
  ["onStepStart", "experimental_onStepStart"],
  ["onToolExecutionStart"],
  ["onToolExecutionEnd"],
  ["onStepEnd", "onStepFinish"],
  ["onEnd", "onFinish"],
] as const;

/** Runs an AI SDK agent on Stint's `generateText` and `streamText`. `defaults` hold for each of its calls. */
export function durable<
  CallOptions,
  Tools extends ToolSet,
  RuntimeContext extends Context,
  Out extends OutputInterface,
>(
  agent: ToolLoopAgent<CallOptions, Tools, RuntimeContext, Out>,
  defaults?: Omit<StintOptions<Tools>, "key">,
  // The context is spelled out, since a project's declarations cannot name the SDK's default for it.
): DurableAgent<CallOptions, Tools, { [Key in keyof RuntimeContext]: RuntimeContext[Key] }, Out>;
export function durable(given: object, defaults: Options = {}): unknown {
  const agent = given as ToolLoopAgent;
  if (agent?.generate !== ToolLoopAgent.prototype.generate || agent.stream !== ToolLoopAgent.prototype.stream) {
    throw new StintError(
      "invalid_definition",
      "durable() takes a ToolLoopAgent that keeps its own generate() and stream(). In any other agent, call Stint's generateText or streamText.",
    );
  }
  checkOptions("durable()", defaults, ["toolPolicy", "fallback"]);
  const { onError, onAbort } = agent.settings;

  return {
    version: agent.version,
    id: agent.id,
    tools: agent.tools,
    async generate(call: Call) {
      const options = await optionsFor(agent, defaults, call);
      return generateText(options as never).catch(async (error) => {
        const aborted = call.abortSignal?.aborted || ["AbortError", "TimeoutError"].includes(error?.name);
        if (!aborted) await notify([onError], { error });
        throw error;
      });
    },
    async stream(call: Call) {
      const options = await optionsFor(agent, defaults, call);
      return streamText({ ...options, ...(onError && { onError }), onAbort } as never);
    },
  };
}

/** What the agent would give the SDK's own function, along with Stint's options. */
async function optionsFor(agent: ToolLoopAgent, defaults: Options, given: Call): Promise<Options> {
  const { key, toolPolicy, fallback = defaults.fallback, ...call } = given as Call & Options;
  const scope = currentScope();
  // The key is taken now, so that it follows the order of the calls, however long each takes to prepare.
  const name = `agent:${agent.id ?? ""}`.slice(0, 200);
  const loop = scope && !scope.step ? new Loop(scope, key ?? `${scope.caller.takeKey(name)}.loop`, {}) : undefined;
  const prepare = () => prepareCall(agent, call);
  const prepared = await (loop?.bind(prepare) ?? prepare)().finally(loop?.scope.activity.close);

  const hooks = HOOKS.map((names) => {
    const both = [agent.settings, call].map((owner: Options) => names.map((name) => owner[name]).find(Boolean));
    return [names[0], (event: unknown) => notify(both, event)];
  });
  const { abortSignal, timeout = prepared.timeout, experimental_sandbox, experimental_steering } = call;
  return {
    ...prepared,
    ...Object.fromEntries(hooks),
    ...{ abortSignal, timeout, experimental_sandbox, experimental_steering },
    experimental_transform: call.experimental_transform,
    headers: asAgent(prepared.headers),
    key: loop?.key,
    toolPolicy: { ...(defaults.toolPolicy as object), ...toolPolicy },
    fallback,
  };
}

/** Lets the SDK check the call's options and apply its defaults. The copy of the agent gets no further than that. */
async function prepareCall({ settings }: ToolLoopAgent, call: Options): Promise<Options> {
  const { promise, resolve, reject } = Promise.withResolvers<Options>();
  const intercept = (options: Options) => new Promise<never>(() => resolve(options));
  new ToolLoopAgent({ ...settings, prepareCall: intercept } as never).stream(call as never).catch(reject);
  const options = await promise;
  return (await settings.prepareCall?.(options as never)) ?? options;
}

/** As in the SDK, a hook that throws stops nothing. */
async function notify(hooks: unknown[], event: unknown): Promise<void> {
  await Promise.allSettled(hooks.map(async (hook) => (hook as ((event: unknown) => unknown) | undefined)?.(event)));
}

/** Providers and gateways tell an agent's requests by this. */
function asAgent(given: unknown): Record<string, string> {
  const headers = new Headers(Object.entries<string>(Object(given)).filter(([, value]) => value !== undefined));
  headers.set("user-agent", `${headers.get("user-agent") ?? ""} ai-sdk-agent/tool-loop`);
  return Object.fromEntries(headers);
}
