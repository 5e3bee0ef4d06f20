import type { Capability } from "../capability/capability.ts";
import { SENDERS } from "./calls.ts";
import { AlertHub } from "./hub.ts";
import { learnAddress } from "./links.ts";
import { alertOperations } from "./operations.ts";
import { Sender } from "./sender.ts";

export const alertCapability: Capability = {
  name: "alerts",
  operations: { alerts: alertOperations },
  objects: { alerts: AlertHub, [SENDERS]: Sender },
  onRequest: learnAddress,
};
