import type { streamText, Tool, ToolSet } from "ai";
import { capabilities } from "../capability/capability.ts";
import type { Scope } from "../engine/scope.ts";
import { journaled } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { spelledAs } from "../platform/input.ts";
import { ownerOf, type Trial } from "../platform/owner.ts";
import { type SettingsPart, settingsPart } from "../platform/settings.ts";
import { refusalForModel } from "./approval-wait.ts";
import { waitingTools } from "./tool-steps.ts";
import { ruleFor } from "./verdicts.ts";

type Options = Pick<
  Parameters<typeof streamText>[0],
  "tools" | "toolApproval" | "experimental_toolCallers" | "prepareStep"
>;
type Request = Parameters<typeof ruleFor>[1];

export const NOBODY_TO_ASK = "This is an eval, so there is nobody to ask.";
const UNAPPROVED = refusalForModel(NOBODY_TO_ASK);
const UNLISTED = refusalForModel("This is an eval, and the tool is neither mocked nor in its liveTools.");

/** The mocks of each eval in the code, by its id. A function cannot travel with a trial, so its name does. */
const codeMocks = (id = "") =>
  capabilities()
    .find(({ mocksOf }) => mocksOf)
    ?.mocksOf?.(id);

/** Tools are known only call by call, so each call tells the eval's report which it had, and which were kept from running. */
export interface ToolNotes {
  offered: string[];
  blocked: string[];
}

interface Report extends SettingsPart {
  noteTools(notes: Partial<ToolNotes>): void;
}

/** The tools that `underTrial` has made safe. */
const vetted = new WeakSet<ToolSet>();

export function mockNames({ mocks = {}, mockedBy }: Pick<Trial, "mocks" | "mockedBy">): string[] {
  return [...Object.keys(mocks), ...(mockedBy?.tools ?? [])];
}

/** In an eval, a call's options with its mocks in place. Of the other tools, only those that are live and need no approval run. */
export function underTrial<Given extends Options>(options: Given, scope: Scope | undefined): Given {
  const trial = scope && ownerOf(scope).trial;
  const { tools: real, toolApproval } = options;
  if (!trial || !real) return options;

  const isMocked = (name: string) => mockNames(trial).includes(name);
  refuseMisspelt(trial, Object.keys(real));
  const tools = Object.fromEntries(
    Object.entries(real).map(([name, tool]) => [name, isMocked(name) ? mocked(trial, name, tool) : tool]),
  );
  // Nothing stands between the model and a tool at its provider, so the model is not offered one.
  const withheld = unlistedAtProvider(trial, real);
  for (const name of withheld) delete tools[name];

  // A tool with a rule of its own has effects that matter, even for an input that the rule would let through.
  const hasRule = (name: string) => {
    const entry = typeof toolApproval === "function" ? undefined : toolApproval?.[name];
    const type = typeof entry === "object" ? entry.type : entry;
    return (type !== undefined && type !== "not-applicable") || Boolean(real[name]?.needsApproval);
  };
  const refusalOf = async (name: string, guarded: boolean) => {
    if (isMocked(name)) return undefined;
    if (guarded || hasRule(name)) return UNAPPROVED;
    if (isLive(trial, name) || !real[name]?.execute) return undefined;
    await note(scope, { blocked: [name] });
    return UNLISTED;
  };

  // A tool that another tool calls may be executed directly, with no rule asked.
  for (const name of Object.keys(options.experimental_toolCallers ?? {})) {
    const tool = real[name];
    const guarded = hasRule(name) || typeof toolApproval === "function";
    if (!tool?.execute || isMocked(name) || (isLive(trial, name) && !guarded)) continue;
    tools[name] = { ...tool, execute: async () => Promise.reject(new Error(await refusalOf(name, guarded))) } as Tool;
  }

  const decide = async (request: Request) => {
    const verdict = await ruleFor(toolApproval, request)?.();
    const type = (typeof verdict === "object" ? verdict?.type : verdict) ?? "not-applicable";
    if (type === "denied") return verdict;
    const reason = await refusalOf(request.toolCall.toolName, type !== "not-applicable");
    return reason ? { type: "denied", reason } : "not-applicable";
  };
  const prepareStep: Options["prepareStep"] = async (step) => {
    if (step.stepNumber === 0 && (withheld.length > 0 || namesTools(trial)))
      await journaled("list the tools", () => note(scope, { offered: Object.keys(real), blocked: withheld }));
    return options.prepareStep?.(step);
  };
  vetted.add(tools);
  return { ...options, tools, toolApproval: decide, prepareStep };
}

/** Before a model call of the AI SDK's own functions. Stint can stop those, but cannot change their tools. */
export async function checkPlainCall(scope: Scope, tools: ToolSet | undefined): Promise<void> {
  const { trial } = ownerOf(scope);
  if (!trial || !tools || vetted.has(tools)) return;
  const blocked = Object.keys(tools).filter((name) => runsAtProvider(tools[name]) && !mayRunPlain(trial, name));
  await note(scope, { offered: Object.keys(tools), blocked });
  if (blocked[0] !== undefined) throw plainRefusal(blocked[0]);
}

/** Before the AI SDK's own functions run a tool. */
export async function checkPlainTool(scope: Scope, tools: ToolSet | undefined, name: string): Promise<void> {
  const { trial } = ownerOf(scope);
  if (!trial || (tools && vetted.has(tools)) || mayRunPlain(trial, name)) return;
  await note(scope, { blocked: [name] });
  throw plainRefusal(name);
}

function mayRunPlain(trial: Trial, name: string): boolean {
  return isLive(trial, name) && !mockNames(trial).includes(name);
}

function plainRefusal(name: string): StintError {
  const message = `${quote(name)} did not run, since this is an eval. List it in liveTools, or mock it and import generateText or streamText from "stint".`;
  return new StintError("invalid_call", message);
}

function isLive({ liveTools = [] }: Trial, name: string): boolean {
  return liveTools === "all" || liveTools.includes(name);
}

function listedLive({ liveTools }: Trial): string[] {
  return Array.isArray(liveTools) ? liveTools : [];
}

function namesTools(trial: Trial): boolean {
  return mockNames(trial).length + listedLive(trial).length > 0;
}

function runsAtProvider(tool: ToolSet[string] | undefined): boolean {
  return tool?.type === "provider" && tool.isProviderExecuted;
}

function unlistedAtProvider(trial: Trial, tools: ToolSet): string[] {
  return Object.keys(tools).filter((name) => runsAtProvider(tools[name]) && !isLive(trial, name));
}

async function note(scope: Scope, notes: Partial<ToolNotes>): Promise<void> {
  const { evalId } = ownerOf(scope).site;
  if (evalId) await settingsPart<Report>(`eval-reports/${evalId}`).noteTools(notes);
}

/**
 * A name that is none of this call's tools may be a sub-agent's, or a later call's, so that is judged when the eval ends.
 * One that is off only in case, hyphens and underscores can be refused now, before a model is paid.
 */
function refuseMisspelt(trial: Trial, tools: string[]): void {
  const named = [...mockNames(trial), ...listedLive(trial)];
  const unnamed = tools.filter((name) => !named.includes(name));
  for (const given of named.filter((name) => !tools.includes(name))) {
    const meant = spelledAs(given, unnamed);
    if (meant === undefined) continue;
    const message = `The eval names the tool ${quote(given)}, but it is called ${quote(meant)}. Use that name in mocks and liveTools.`;
    throw new StintError("invalid_call", message);
  }
}

function mocked({ mocks = {}, mockedBy }: Trial, name: string, tool: Tool): Tool {
  if (runsAtProvider(tool)) {
    const message = `${quote(name)} runs at the model's provider, so it cannot be mocked. List it in liveTools, or leave it out.`;
    throw new StintError("invalid_call", message);
  }
  const mock = Object.hasOwn(mocks, name) ? mocks[name] : codeMocks(mockedBy?.definition)?.[name];
  if (mock === undefined) {
    throw new StintError("invalid_call", `A deploy has removed the mock of ${quote(name)}. Start the eval again.`);
  }
  const execute = (input: unknown) => (typeof mock === "function" ? mock(input) : mock);
  // A sub-agent's conversion expects a whole message, and its mock gives just the answer.
  const waits = tool.execute && waitingTools.has(tool.execute);
  return { ...tool, execute, toModelOutput: waits ? undefined : tool.toModelOutput } as Tool;
}
