import { isMounted } from "../capability/capability.ts";
import { report } from "../platform/env.ts";
import type { Principal } from "../platform/principal.ts";
import { settingsPart } from "../platform/settings.ts";
import { publicUrl } from "../platform/urls.ts";
import type { AlertHub } from "./hub.ts";

export const hub = settingsPart<AlertHub>("alerts");

/**
 * A browser of the team's has shown that it can open the address. A key may have come through a service binding, under
 * any name, and an end user through a customer's domain.
 */
function rankOf({ sessionId, kind, role, auth }: Principal): number {
  if (!role || auth.tenant) return 0;
  return sessionId !== undefined || kind === "person" || kind === "user" ? 2 : 1;
}

/** The highest rank that the hub has been told of, in this isolate's life. */
let told = -1;

export function learnAddress(request: Request, principal: Principal): Promise<void> | undefined {
  const rank = rankOf(principal);
  if (rank <= told || publicUrl() || !isMounted("/dashboard")) return undefined;
  told = rank;
  return hub.noteAddress({ origin: new URL(request.url).origin, rank }).catch((error) => {
    told = -1;
    report("could not store the app's address, for the links in alerts", error);
  });
}
