import type { MiddlewareHandler } from "hono";
import type { Authenticated } from "../auth/authenticate.ts";
import type { Principal } from "../auth/principal.ts";
import { report } from "../platform/env.ts";
import { settings } from "../tasks/settings.ts";
import type { Incident } from "../traces/incidents.ts";
import { hub } from "./calls.ts";

/** Where the app was reached. A Worker cannot look its own address up, so it learns it from requests. */
export interface Address {
  origin: string;
  rank: number;
}

/**
 * A browser of the team's has shown that it can open the address. A key may have come through a service binding, under
 * any name, and a visitor through a customer's domain.
 */
function rankOf({ sessionId, kind, role }: Principal): number {
  if (!role) return 0;
  return sessionId !== undefined || kind === "person" || kind === "user" ? 2 : 1;
}

export function supersedes(address: Address, known: Address | undefined): boolean {
  return !known || address.rank > known.rank || (address.rank === known.rank && address.origin !== known.origin);
}

/** Tells the hub of the address, once for each rank in an isolate's life. Only an authenticated request counts. */
export function learnAddress(): MiddlewareHandler<Authenticated> {
  let told = -1;
  return (c, next) => {
    const rank = c.var.principal && settings.hasDashboard && !settings.publicUrl ? rankOf(c.var.principal) : -1;
    if (rank > told) {
      told = rank;
      const telling = hub.noteAddress({ origin: new URL(c.req.url).origin, rank }).catch((error) => {
        told = -1;
        report("could not store the app's address, for the links in alerts", error);
      });
      c.executionCtx.waitUntil(telling);
    }
    return next();
  };
}

/** The incident's page in the dashboard. */
export function linkTo({ runId, chatId }: Incident, address: Address | undefined): string | null {
  const origin = settings.publicUrl ?? address?.origin;
  const page = runId ? `runs/${runId}` : chatId && `sessions/${encodeURIComponent(chatId)}`;
  return settings.hasDashboard && origin && page ? `${origin}${settings.basePath}/dashboard/${page}` : null;
}
