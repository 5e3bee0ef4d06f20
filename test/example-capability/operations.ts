// An operation. This one declaration gives a route, a call in process, a `stint api` command and an MCP tool.
import { z } from "zod";
import { inProcess } from "../../src/capability/in-process.ts";
import { operation } from "../../src/capability/operation.ts";
import { quotaStore } from "./store.ts";

export const quotaOperations = {
  retrieve: operation({
    route: "GET /v1/quota/{subject}",
    summary: "Tell how many model requests a person has left today",
    access: { role: "viewer" },
    tool: { name: "get_quota", effect: "reads" },
    params: z.object({ subject: z.string().max(256) }),
    response: z.object({ subject: z.string(), left: z.number() }),
    handle: async ({ params: { subject } }) => ({ subject, left: await quotaStore.left(subject) }),
  }),
};

/** For the app's own code: `await quota.retrieve("ada")`. */
export const quota = inProcess("quota", quotaOperations);
