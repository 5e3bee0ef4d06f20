import type { Capability } from "../capability/capability.ts";
import { declaredSchedules } from "./declared.ts";
import { callScheduler, tickSchedules } from "./object.ts";
import { scheduleOperations } from "./operations.ts";

export const scheduleCapability: Capability = {
  name: "schedules",
  operations: { schedules: scheduleOperations },
  onStart: () => (declaredSchedules().length > 0 ? tickSchedules() : undefined),
  onCron: tickSchedules,
  /** A schedule has a tenant, but no subject. */
  erase: async ({ tenant, subject }) => ({
    schedules: tenant && !subject ? await callScheduler((scheduler) => scheduler.erase(tenant)) : 0,
  }),
};
