import type { AppOptions } from "../app/create-app.ts";
import { checkOptions } from "../platform/input.ts";
import { taskDefinition } from "../tasks/definition.ts";

export type Code = Pick<AppOptions, "tasks" | "agents" | "subagents">;

/** The app's options once `code` has been deployed over them. */
export function withCode(app: AppOptions, code: Code): AppOptions {
  checkOptions("deploy()", code, ["tasks", "agents", "subagents"]);
  const agents = [...(code.agents ?? []), ...(code.subagents ?? [])];
  const current = (listed: AppOptions["agents"] = []) =>
    listed.map((agent) => agents.find(({ id }) => id === agent.id) ?? agent);
  const versions = new Set((code.tasks ?? []).map(versionOf));
  return {
    ...app,
    tasks: [...(app.tasks ?? []).filter((task) => !versions.has(versionOf(task))), ...(code.tasks ?? [])],
    agents: [...new Set([...current(app.agents), ...(code.agents ?? [])])],
    subagents: [...new Set([...current(app.subagents), ...(code.subagents ?? [])])],
  };
}

function versionOf(task: NonNullable<Code["tasks"]>[number]): string {
  const { id, version } = taskDefinition(task);
  return `${id}@${version}`;
}
