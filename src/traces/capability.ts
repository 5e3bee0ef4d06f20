import type { Capability } from "../capability/capability.ts";
import { report } from "../platform/env.ts";
import { retentionMs } from "../platform/retention.ts";
import { sweep } from "./deleting.ts";
import { errorOperations, traceOperations } from "./operations.ts";
import { tracing } from "./settings.ts";
import { wakeOverdue } from "./waking.ts";

export const traceCapability: Capability = {
  name: "traces",
  settings: [tracing],
  operations: { traces: traceOperations, errors: errorOperations },
  onCron: () =>
    Promise.all([wakeOverdue(), sweep(retentionMs()).catch((error) => report("could not delete old traces", error))]),
};
