import { quote, StintError } from "../../engine/stint-error.ts";
import { member, type Person, type Principal } from "../../platform/principal.ts";
import type { Role } from "../../platform/roles.ts";

export type Identified = Person & { expiresAt?: number };

/** From `oidc()` or `cloudflareAccess()`. Its members are Stint's own, and may change. */
export interface Sso {
  roleOf(person: Person): Role | undefined;
  /** Whom a proxy in front of the app vouches for. */
  identify?(request: Request): Promise<Identified | undefined>;
  /** Where to send a browser to sign in, and what to remember until it is back. */
  begin?(callbackUrl: string): Promise<{ url: string; memo: Record<string, string> }>;
  finish?(request: Request, callbackUrl: string, memo: Record<string, string>): Promise<Identified>;
}

export function principalOf(sso: Sso, { expiresAt, ...person }: Identified): Principal | undefined {
  const role = sso.roleOf(person);
  return role && { ...member("person", person.name, role), person, expiresAt };
}

export function noRole({ name, email }: Person): StintError {
  const unverified = email ? "" : " The provider gave no verified email address for you.";
  const message = `You are signed in as ${quote(name)}, who has no role here.${unverified} Ask an admin to add your email address or group to the app's sso roles.`;
  return new StintError("forbidden", message);
}
