import type { Health } from "../client/api-types.ts";
import { stint, target } from "./connection.ts";

/** Under `wrangler dev` no cron trigger fires, and nothing is wrong with that. A problem has no code to know it by. */
export async function readHealth(): Promise<Health> {
  const health = await stint().traces.health();
  if (!target().isLocal) return health;
  const problems = health.problems.filter((problem) => !problem.startsWith("The cron trigger"));
  return { ...health, problems, status: problems.length > 0 ? "degraded" : "ok" };
}
