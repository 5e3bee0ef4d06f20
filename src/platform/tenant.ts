import { currentContext } from "../engine/scope.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { type Auth, NOBODY } from "./context.ts";
import { OPERATOR, type Principal, tenantSchema } from "./principal.ts";

/** For a query or a body. Pass its value to `tenantFor`. */
export const tenantField = tenantSchema.optional();

/** The tenant that a call is about. A caller that has one cannot name another. Any other caller may name any, or none. */
export function tenantFor({ tenant: own }: Pick<Auth, "tenant">, named?: string | null): string | undefined {
  if (own === undefined || named == null || named === own) return own ?? named ?? undefined;
  const message = `This caller belongs to tenant ${quote(own)}, so it cannot name ${quote(named)}. Leave tenant out.`;
  throw new StintError("forbidden", message);
}

/** A filter or a body, held to the caller's own tenant. */
export function confine<Input extends { tenant?: string }>({ auth }: Principal, input: Input): Input {
  return { ...input, tenant: tenantFor(auth, input.tenant) };
}

export function withTenant(auth: Auth, tenant: string | null | undefined): Auth {
  return tenant == null ? auth : { ...auth, tenant };
}

/** The app's own code, as a caller. Inside a tenant's work, it has that tenant. */
export function ownCode(): Principal {
  return { ...OPERATOR, auth: withTenant(NOBODY, currentContext()?.auth.tenant) };
}
