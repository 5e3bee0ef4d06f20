import type { AnyOperation } from "../capability/operation.ts";
import { StintError } from "../engine/stint-error.ts";
import { runParams } from "../tasks/resources.ts";
import { listRuns } from "../traces/lists.ts";
import type { Received } from "./respond.ts";

/** The run that a person means by the start of its id, in any case. Anything else is left for the handler to refuse. */
async function wholeId(given: string, tenant: string | undefined): Promise<string> {
  const id = given.trim().toLowerCase();
  if (!/^run_[0-9a-f]{8,32}$/.test(id)) return given;
  if (id.length === 36) return id;
  const ids = (await listRuns({ id, tenant, limit: 5 })).data.map((run) => run.id);
  if (ids.length < 2) return ids[0] ?? given;
  throw new StintError("run_conflict", `Several runs begin with ${id}. Give the whole id: ${ids.join(", ")}.`);
}

/**
 * Lets the team use the short id that a page shows. The handler and the audit log see the whole one. A public token
 * cannot, since it must not learn which runs exist.
 */
export async function expandShortIds(operation: AnyOperation, { principal, params, query }: Received): Promise<void> {
  if (!principal.role) return;
  const isRun = operation.params === runParams || operation.route.includes(" /v1/runs/{id}");
  if (isRun) params.id = await wholeId(String(params.id), principal.auth.tenant);
  if (typeof query.runId === "string") query.runId = await wholeId(query.runId, principal.auth.tenant);
}
