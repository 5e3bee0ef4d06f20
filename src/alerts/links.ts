import { isMounted } from "../capability/capability.ts";
import { report } from "../platform/env.ts";
import type { Principal } from "../platform/principal.ts";
import { basePath, publicUrl } from "../platform/urls.ts";
import type { Incident } from "../traces/incidents.ts";
import { hub } from "./calls.ts";

/** Where the app was reached. A Worker cannot look its own address up, so it learns it from requests. */
export interface Address {
  origin: string;
  rank: number;
}

/**
 * A browser of the team's has shown that it can open the address. A key may have come through a service binding, under
 * any name, and an end user through a customer's domain.
 */
function rankOf({ sessionId, kind, role }: Principal): number {
  if (!role) return 0;
  return sessionId !== undefined || kind === "person" || kind === "user" ? 2 : 1;
}

export function supersedes(address: Address, known: Address | undefined): boolean {
  return !known || address.rank > known.rank || (address.rank === known.rank && address.origin !== known.origin);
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

/** The incident's page in the dashboard. */
export function linkTo({ runId, chatId }: Incident, address: Address | undefined): string | null {
  const origin = publicUrl() ?? address?.origin;
  const page = runId ? `runs/${runId}` : chatId && `sessions/${encodeURIComponent(chatId)}`;
  return isMounted("/dashboard") && origin && page ? `${origin}${basePath()}/dashboard/${page}` : null;
}
