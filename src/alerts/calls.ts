import { settingsPart } from "../platform/settings.ts";
import type { AlertHub } from "./hub.ts";
import type { Sender } from "./sender.ts";

export const HUB = "alerts";

export const hub = settingsPart<AlertHub>(HUB);

export function senderFor(destinationId: string) {
  return settingsPart<Sender>(`${HUB}/${destinationId}`);
}
