import * as z from "zod";
import { quote, StintError } from "../engine/stint-error.ts";
import { clock } from "./clock.ts";
import { type Auth, isOwnAgent, NOBODY } from "./context.ts";
import { lazyStrictObject } from "./lazy.ts";
import { covers, type Role } from "./roles.ts";

export const scopesSchema = lazyStrictObject(() => {
  const ids = z.array(z.string().min(1).max(256)).max(100).optional();
  const resources = z.strictObject({ chats: ids, agents: ids, runs: ids, tasks: ids, tags: ids }).optional();
  return { read: resources, write: resources, approve: z.strictObject({ agents: ids, tasks: ids }).optional() };
});

export type Scopes = z.infer<typeof scopesSchema>;
export type Action = keyof typeof NEEDS;

/** What each action on a chat or run takes: this role, or that scope. */
const NEEDS = {
  read: { role: "viewer", scope: "read" },
  answer: { role: "approver", scope: "write" },
  write: { role: "operator", scope: "write" },
} as const;

/** The secret key, an API key, single sign-on, the app's own `authenticate`, or a public token. */
export const KINDS = ["secret", "key", "person", "user", "token"] as const;

/** Whoever is behind a request. One of the team has a role. Anyone else has only scopes. */
export interface Principal {
  kind: (typeof KINDS)[number];
  auth: Auth;
  role?: Role;
  scopes?: Scopes;
  /** A key's name, or a person's email address. */
  name?: string;
  /** What single sign-on knows of a person, from which their role follows. */
  person?: Person;
  /** Revoking this key, or ending this session, ends the access. */
  keyId?: string;
  sessionId?: string;
  /** The grant under which an assistant acts for them. */
  grantId?: string;
  /** The server's key, when it answers an approval in this person's name. */
  through?: Pick<Principal, "kind" | "name" | "auth">;
  expiresAt?: number;
  /** It has no tenant, and reaches only what has none either. This is a runner, or a token that one asked for. */
  outsideTenants?: true;
}

export interface Person {
  /** Their email address, or else the provider's id for them. */
  name: string;
  /** Only if the provider vouches for it. */
  email?: string;
  groups: string[];
}

export const OPERATOR: Principal = { kind: "secret", auth: NOBODY, role: "admin" };

const PREFIXES: Partial<Record<Principal["kind"], string>> = { key: "key:", person: "sso:" };

/** Whether a subject is one of the team's, rather than one of the app's users. */
export function isTeam(subject: string): boolean {
  return /^\s*(key:|sso:|operator\s*$)/i.test(subject);
}

/** The subject of a token, or of the app's own user. It must not be taken for one of the team's. */
export const subjectSchema = z
  .string()
  .min(1)
  .max(256)
  .refine(
    (subject) => !isTeam(subject),
    'Stint keeps "operator", "key:…" and "sso:…" for the team. Use another subject',
  );

export const tenantSchema = z
  .string()
  .trim()
  .min(1)
  .max(128)
  .refine((tenant) => !/\p{C}/u.test(tenant), "Expected one line of visible text");

/** A key or a person, as the subject of what they start. */
export function member(kind: "key" | "person", name: string, role: Role): Principal {
  return { kind, name, role, auth: { subject: `${PREFIXES[kind]}${name}`, claims: {} } };
}

/** Who to record. Only the secret key may name someone in its own place. */
export function actorOf({ kind, name, auth, through }: Principal, claimed?: string): string | null {
  if (through) return actorOf(through, auth.subject ?? undefined);
  if (kind === "secret") return claimed ?? auth.subject ?? "operator";
  if (kind === "token") return auth.subject;
  const real = kind === "user" ? auth.subject : `${PREFIXES[kind]}${name}`;
  return claimed === undefined || claimed === name || claimed === real ? real : `${real} (for ${claimed})`;
}

export function isExpired({ expiresAt }: Principal): boolean {
  return expiresAt !== undefined && expiresAt <= clock.now();
}

export function tokenExpired(): StintError {
  return new StintError("token_expired", "The token has expired. Get a new one from your server, and connect again.");
}

function grants(principal: Principal, action: Action, kind: keyof NonNullable<Scopes["read"]>, id: string): boolean {
  const { role, scope } = NEEDS[action];
  return covers(principal.role, role) || (principal.scopes?.[scope]?.[kind]?.includes(id) ?? false);
}

/** A chat that does not exist yet has no known owner, and perhaps no agent. */
export interface ChatIdentity {
  id: string;
  agent?: string;
  owner?: string | null;
  tenant?: string | null;
}

/**
 * Whether the caller's tenant lets it near something of `tenant`. What has no tenant is the team's: a tenant's caller
 * reaches it only if a scope gives its id, or as the app's own code.
 */
export function reaches(principal: Principal, tenant: string | null | undefined, named = false): boolean {
  const { kind, auth, outsideTenants } = principal;
  if (outsideTenants) return tenant == null;
  if (auth.tenant === undefined || auth.tenant === tenant) return true;
  return tenant == null && (named || kind === "secret");
}

function names({ scopes }: Principal, action: Action, kind: "chats" | "runs", id: string): boolean {
  return scopes?.[NEEDS[action].scope]?.[kind]?.includes(id) ?? false;
}

export function noTenantOnRunner(what: string): StintError {
  const message = `A run with no tenant on a runner, or a token that it made, cannot ${what}. Trigger the run with a tenant, or use a task in the Worker.`;
  return new StintError("forbidden", message);
}

function outsideTenant({ auth, outsideTenants }: Principal, what: string): StintError {
  if (outsideTenants) return noTenantOnRunner(`reach a tenant's ${what}`);
  const message = `This caller belongs to tenant ${quote(String(auth.tenant))}, which has no ${what}. Check the id, and the tenant that it was given.`;
  return new StintError("forbidden", message);
}

function reachesChat(principal: Principal, action: Action, { id, owner, tenant }: ChatIdentity): boolean {
  return owner === undefined || reaches(principal, tenant, names(principal, action, "chats", id));
}

export function reachesAgent({ role, auth }: Principal, agent: string | undefined): boolean {
  return !isOwnAgent(agent) || (role === "admin" && auth.tenant === undefined);
}

/** A `chats` scope names the chat. An `agents` scope covers only the subject's own chats with that agent. */
export function mayUseChat(principal: Principal, action: Action, chat: ChatIdentity): boolean {
  const { id, agent, owner, tenant } = chat;
  if (!reachesChat(principal, action, chat) || !reachesAgent(principal, agent)) return false;
  if (grants(principal, action, "chats", id)) return true;
  // A subject's name means something only within its tenant.
  if (owner !== undefined && (owner !== principal.auth.subject || (tenant ?? undefined) !== principal.auth.tenant))
    return false;
  if (agent !== undefined) return grants(principal, action, "agents", agent);
  return Boolean(principal.scopes?.[NEEDS[action].scope]?.agents?.length);
}

export function requireChat(principal: Principal, action: Action, chat: ChatIdentity): void {
  if (isExpired(principal)) throw tokenExpired();
  if (!reachesChat(principal, action, chat)) throw outsideTenant(principal, `chat ${quote(chat.id)}`);
  if (!reachesAgent(principal, chat.agent))
    throw new StintError("forbidden", "That agent is Stint's own. Only an admin with no tenant can use it.");
  if (!mayUseChat(principal, action, chat)) throw forbidden(principal, action, "chats", chat.id);
}

export function requireRun(
  principal: Principal,
  action: Action,
  run: { id: string; task?: string; tags?: string[]; tenant?: string },
): void {
  if (isExpired(principal)) throw tokenExpired();
  if (!reaches(principal, run.tenant, names(principal, action, "runs", run.id)))
    throw outsideTenant(principal, `run ${quote(run.id)}`);
  // Being allowed to trigger a task does not extend to cancelling other people's runs of it.
  const byTask = action === "read" && run.task !== undefined && grants(principal, action, "tasks", run.task);
  const byTag = run.tags?.some((tag) => grants(principal, action, "tags", tag));
  if (byTask || byTag || grants(principal, action, "runs", run.id)) return;
  throw forbidden(principal, action, "runs", run.id);
}

export function requireTrigger(principal: Principal, task: string): void {
  if (!grants(principal, "write", "tasks", task)) throw forbidden(principal, "write", "tasks", task);
}

export function requireRole(principal: Principal, role: Role, what: string): void {
  if (!covers(principal.role, role)) throw lacksRole(principal, role, what);
}

function lacksRole({ kind, role }: Principal, needed: Role, what: string): StintError {
  const who = kind === "token" ? "A public token" : "A user with no role";
  return new StintError(
    "forbidden",
    role
      ? `The ${role} role cannot ${what}. That takes the ${needed} role: ask an admin for it.`
      : `${who} cannot ${what}. Use the secret key or an API key, from your server.`,
  );
}

function forbidden(principal: Principal, action: Action, kind: string, id: string): StintError {
  if (principal.role) return lacksRole(principal, NEEDS[action].role, "do that");
  const scope = `{ ${NEEDS[action].scope}: { ${kind}: [${quote(id)}] } }`;
  return new StintError(
    "forbidden",
    principal.kind === "token"
      ? `This token does not allow that. Create one with the scope ${scope}.`
      : `This user may not do that. It takes the scope ${scope} from the app's authenticate().`,
  );
}
