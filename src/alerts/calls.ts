import { settingsPart } from "../platform/settings.ts";
import type { AlertHub } from "./hub.ts";
import type { Sender } from "./sender.ts";

export const SENDERS = "alert-senders";

export const hub = settingsPart<AlertHub>("alerts");

export function senderFor(destinationId: string) {
  return settingsPart<Sender>(`${SENDERS}/${destinationId}`);
}
