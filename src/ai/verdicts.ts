import {
  asSchema,
  type GenericToolApprovalFunction,
  type ToolApprovalConfiguration,
  type ToolApprovalStatus,
  type ToolSet,
  TypeValidationError,
} from "ai";
import { approvalKey } from "../engine/journal.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { refusalForModel, waitForApproval } from "./approval-wait.ts";
import type { Loop } from "./loop.ts";
import type { ToolPolicy } from "./policy.ts";

type Context = Record<string, unknown>;
type Configuration = ToolApprovalConfiguration<ToolSet, Context> | undefined;
type Decide = GenericToolApprovalFunction<ToolSet, never, Context>;
type Request = Parameters<Decide>[0];

/**
 * Journals whether each call needs approval. If a replay could decide otherwise, after a deploy or a change in the
 * data behind the rule, a call that is waiting for a person would run without one, or one that ran would be offered again.
 */
export function durableApproval(
  configuration: Configuration,
  loop: Loop,
  { streaming, policies }: { streaming: boolean; policies: Map<string, ToolPolicy> },
): Decide {
  return async (request) => {
    const { toolName, toolCallId } = request.toolCall;
    const { caller } = loop.scope;
    const toolKey = loop.toolKey(toolCallId);
    const key = `${toolKey}?`;
    const rule = ruleFor(configuration, request);
    if (!caller.has(key) && (!rule || caller.has(toolKey))) return "not-applicable";

    const decide = async () => ({ value: await rule?.() });
    const verdict = await loop.call<ToolApprovalStatus>({ kind: "verdict", name: toolName, key, decide });
    const asks = (typeof verdict === "object" ? verdict?.type : verdict) === "user-approval";
    // Before the first model step, the SDK is only checking again a call that was already answered.
    if (!asks || loop.modelStep < 0) return verdict;
    if (caller.context.grants === undefined) return askInRun(loop, request, policies.get(toolName));
    if (streaming) return verdict;
    const message = `${quote(toolName)} needs approval, and did not run: in a chat, only the stream that the agent returns can ask a person. Move the tool there, or into a task.`;
    throw new StintError("invalid_call", message);
  };
}

/** A run has no message to pause, so the loop itself waits, and then hands the SDK the answer as a ready verdict. */
async function askInRun(
  loop: Loop,
  { toolCall }: Request,
  policy: ToolPolicy | undefined,
): Promise<ToolApprovalStatus> {
  const { toolName: name, toolCallId, input } = toolCall;
  const toolKey = loop.toolKey(toolCallId);
  const asking = { key: approvalKey(toolKey), name, input, policy };
  const { approved, reason } = await waitForApproval(loop.scope.caller, (call) => loop.call(call), asking);
  if (!approved) return { type: "denied", reason: refusalForModel(reason) };
  loop.approved.add(toolKey);
  return "approved";
}

/** The SDK's own precedence: a function for all tools, then the tool's entry, then its `needsApproval`. */
export function ruleFor(
  configuration: Configuration,
  request: Request,
): (() => ToolApprovalStatus | PromiseLike<ToolApprovalStatus>) | undefined {
  if (typeof configuration === "function") return () => configuration(request);

  const { toolCall, tools, messages, runtimeContext } = request;
  const { toolName, toolCallId, input } = toolCall;
  const contextOf = () => toolContext(tools?.[toolName], (request.toolsContext as Context | undefined)?.[toolName]);
  const entry = configuration && Object.hasOwn(configuration, toolName) ? configuration[toolName] : undefined;
  if (typeof entry === "function") {
    return async () => entry(input as never, { toolCallId, messages, toolContext: await contextOf(), runtimeContext });
  }
  if (entry) return () => entry;

  const needsApproval = tools?.[toolName]?.needsApproval;
  if (!needsApproval) return undefined;
  return async () =>
    needsApproval === true ||
    (await needsApproval(input as never, { toolCallId, messages, context: await contextOf() }))
      ? "user-approval"
      : "not-applicable";
}

/** As the tool's `execute` will get it, with its schema's defaults. */
async function toolContext(tool: ToolSet[string] | undefined, value: unknown): Promise<never> {
  const result = tool?.contextSchema && (await asSchema(tool.contextSchema).validate?.(value));
  if (result && !result.success) throw TypeValidationError.wrap({ value, cause: result.error });
  return (result ? result.value : value) as never;
}
