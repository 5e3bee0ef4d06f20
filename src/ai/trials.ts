import type { streamText, Tool } from "ai";
import type { Scope } from "../engine/scope.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { spelledAs } from "../platform/input.ts";
import { ownerOf, type Trial } from "../platform/owner.ts";
import { refusalForModel } from "./approval-wait.ts";
import { waitingTools } from "./tool-steps.ts";
import { ruleFor } from "./verdicts.ts";

type Options = Pick<Parameters<typeof streamText>[0], "tools" | "toolApproval" | "experimental_toolCallers">;
type Request = Parameters<typeof ruleFor>[1];

export const NOBODY_TO_ASK = "This is an eval, so there is nobody to ask.";
const REFUSAL = refusalForModel(NOBODY_TO_ASK);

/** The mocks of each eval in the code, by its id. A function cannot travel with a trial, so its name does. */
export const codeMocks = new Map<string, Record<string, unknown>>();

/** In an eval, a call's options with its mocks in place, and with every tool that approval guards turned away. */
export function underTrial<Given extends Options>(options: Given, scope: Scope | undefined): Given {
  const trial = scope && ownerOf(scope).trial;
  const { tools: real, toolApproval } = options;
  if (!trial || !real) return options;

  const mockNames = [...Object.keys(trial.mocks ?? {}), ...(trial.mockedBy?.tools ?? [])];
  const isMocked = (name: string) => mockNames.includes(name);
  refuseMisspelt(mockNames, Object.keys(real));
  const tools = Object.fromEntries(
    Object.entries(real).map(([name, tool]) => [name, isMocked(name) ? mocked(trial, name, tool) : tool]),
  );
  // A tool with a rule of its own has effects that matter, even for an input that the rule would let through.
  const hasRule = (name: string) => {
    const entry = typeof toolApproval === "function" ? undefined : toolApproval?.[name];
    const type = typeof entry === "object" ? entry.type : entry;
    return (type !== undefined && type !== "not-applicable") || Boolean(real[name]?.needsApproval);
  };
  // A tool that another tool calls is executed directly, and no rule is asked.
  for (const name of Object.keys(options.experimental_toolCallers ?? {})) {
    if (real[name]?.execute && !isMocked(name) && (hasRule(name) || typeof toolApproval === "function"))
      tools[name] = { ...real[name], execute: () => Promise.reject(new Error(REFUSAL)) } as Tool;
  }

  const decide = async (request: Request) => {
    const { toolName } = request.toolCall;
    const rule = ruleFor(toolApproval, request);
    const verdict = await rule?.();
    const type = (typeof verdict === "object" ? verdict?.type : verdict) ?? "not-applicable";
    if (type === "denied") return verdict;
    const guarded = !isMocked(toolName) && (type !== "not-applicable" || hasRule(toolName));
    return guarded ? { type: "denied", reason: REFUSAL } : "not-applicable";
  };
  return { ...options, tools, toolApproval: decide };
}

/**
 * A mock that names none of a call's tools may be for a sub-agent's, or a later call's, so that alone is no mistake.
 * It is one if a tool here would run for real, and has the same name but for case, hyphens and underscores.
 */
function refuseMisspelt(mocks: string[], tools: string[]): void {
  const unmocked = tools.filter((name) => !mocks.includes(name));
  for (const mock of mocks.filter((name) => !tools.includes(name))) {
    const meant = spelledAs(mock, unmocked);
    if (meant === undefined) continue;
    const message = `The mock ${quote(mock)} does not stand in for the tool ${quote(meant)}, which would run for real. Give it the tool's exact name.`;
    throw new StintError("invalid_call", message);
  }
}

function mocked({ mocks = {}, mockedBy }: Trial, name: string, tool: Tool): Tool {
  if (tool.type === "provider" && tool.isProviderExecuted) {
    throw new StintError("invalid_call", `${quote(name)} runs at the model's provider, so it cannot be mocked.`);
  }
  const mock = Object.hasOwn(mocks, name) ? mocks[name] : codeMocks.get(mockedBy?.definition ?? "")?.[name];
  if (mock === undefined) {
    throw new StintError("invalid_call", `A deploy has removed the mock of ${quote(name)}. Start the eval again.`);
  }
  const execute = (input: unknown) => (typeof mock === "function" ? mock(input) : mock);
  // A sub-agent's conversion expects a whole message, and its mock gives just the answer.
  const waits = tool.execute && waitingTools.has(tool.execute);
  return { ...tool, execute, toModelOutput: waits ? undefined : tool.toModelOutput } as Tool;
}
