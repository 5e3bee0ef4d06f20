import type { streamText, Tool, ToolExecutionOptions, ToolSet } from "ai";
import { deriveId } from "../engine/ids.ts";
import { currentScope } from "../engine/scope.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { executeThroughMiddleware } from "./middleware.ts";
import { finalOutput } from "./tool-steps.ts";
import { ruleFor } from "./verdicts.ts";

type Options = Parameters<typeof streamText>[0];

/**
 * The tools that another tool calls, as in the SDK's code mode. They run inside that tool's step, where nobody can be
 * asked, so a call that needs approval is refused.
 */
export function nestedTools(names: string[], call: Options): ToolSet {
  const { tools = {}, toolApproval, toolsContext, runtimeContext = {} } = call;
  const guard = (toolName: string, tool: Tool): Tool => {
    const execute = async (input: unknown, options: ToolExecutionOptions<unknown>) => {
      const scope = currentScope();
      const step = scope?.step;
      const idempotencyKey = step && deriveId("step", step.idempotencyKey, toolName, step.count(`tool ${toolName}`));
      const { toolCallId, messages } = options;
      const toolCall = { type: "tool-call", toolCallId, toolName, input } as const;
      const request = { toolCall, tools, messages, toolsContext: toolsContext as never, runtimeContext };
      const verdict = await ruleFor(toolApproval, request)?.();
      const type = typeof verdict === "object" ? verdict.type : verdict;
      if (type === "denied" || type === "user-approval") {
        const message = `${quote(toolName)} was not approved, and did not run. Only a tool that the model calls directly can ask a person.`;
        throw new StintError("forbidden", message);
      }
      const context = scope?.caller.context;
      const run = () => finalOutput(tool.execute?.(input, { ...options, idempotencyKey, auth: context?.auth }));
      return context ? executeThroughMiddleware({ context }, { name: toolName, input }, run) : run();
    };
    return tool.execute ? ({ ...tool, execute } as Tool) : tool;
  };
  return Object.fromEntries(names.map((name) => [name, guard(name, tools[name] as Tool)]));
}
