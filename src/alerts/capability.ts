import type { Capability } from "../capability/capability.ts";
import { hub, learnAddress } from "./calls.ts";
import { AlertHub } from "./hub.ts";
import { alertOperations } from "./operations.ts";
import { SENDERS, Sender } from "./sender.ts";

export const alertCapability: Capability = {
  name: "alerts",
  operations: { alerts: alertOperations },
  objects: { alerts: AlertHub, [SENDERS]: Sender },
  onRequest: learnAddress,
  erase: async (whose) => ({ alerts: await hub.erase(whose) }),
};
