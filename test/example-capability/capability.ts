// An example of a capability: a daily quota of model requests for each person. An app lists `quotaCapability` in `plugins`.
import type { Capability } from "../../src/capability/capability.ts";
import { countRequests } from "./middleware.ts";
import { quotaOperations } from "./operations.ts";
import { renewTask, startRenewal } from "./renewal.ts";
import { QuotaStore } from "./store.ts";

export const quotaCapability: Capability = {
  name: "quota",
  operations: { quota: quotaOperations },
  objects: { quota: QuotaStore },
  tasks: () => [renewTask],
  onCron: startRenewal,
  modelMiddleware: countRequests,
};
