import type { Capability } from "../capability/capability.ts";
import { AuditLog, auditRetentionMs } from "./log.ts";
import { auditOperations } from "./operations.ts";

export const auditCapability: Capability = {
  name: "audit",
  settings: [auditRetentionMs],
  operations: { audit: auditOperations },
  objects: { audit: AuditLog },
};
