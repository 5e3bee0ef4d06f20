// Model middleware, of the AI SDK's own type. It runs once for each request to a model, and never on a replay.
import type { LanguageModelMiddleware } from "ai";
import type { AiCall } from "../../src/capability/middleware.ts";
import { PublicError } from "../../src/engine/errors.ts";
import { quotaStore } from "./store.ts";

export function countRequests({ context }: AiCall): LanguageModelMiddleware | undefined {
  const { subject } = context.auth;
  if (subject === null) return undefined; // the team's own work has no quota

  const take = async () => {
    if (!(await quotaStore.take(subject, crypto.randomUUID()))) throw new PublicError("Today's quota is used up.");
  };
  return {
    wrapGenerate: ({ doGenerate }) => take().then(doGenerate),
    wrapStream: ({ doStream }) => take().then(doStream),
  };
}
