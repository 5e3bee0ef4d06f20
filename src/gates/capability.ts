import type { Capability } from "../capability/capability.ts";
import { queueOperations, tokenOperations } from "./operations.ts";

export const gateCapability: Capability = {
  name: "gates",
  operations: { queues: queueOperations, wait: tokenOperations },
};
