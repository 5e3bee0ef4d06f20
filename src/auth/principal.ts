import { z } from "@hono/zod-openapi";
import { quote, StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { type Auth, NOBODY } from "../platform/owner.ts";

const ids = z.array(z.string().min(1).max(256)).max(100).optional();
const resources = z.strictObject({ chats: ids, agents: ids, runs: ids, tasks: ids, tags: ids }).optional();
export const scopesSchema = z.strictObject({ read: resources, write: resources });

export type Scopes = z.infer<typeof scopesSchema>;
export type Action = keyof Scopes;

/** Whoever is behind a request. An operator holds the secret key, and may do anything. */
export type Principal = { auth: Auth } & ({ operator: true } | { operator: false; scopes: Scopes; expiresAt: number });

export const OPERATOR: Principal = { auth: NOBODY, operator: true };

export function isExpired(principal: Principal): boolean {
  return !principal.operator && principal.expiresAt <= clock.now();
}

export function tokenExpired(): StintError {
  return new StintError("token_expired", "The token has expired. Get a new one from your server, and connect again.");
}

function grants(principal: Principal, action: Action, kind: keyof NonNullable<Scopes[Action]>, id: string): boolean {
  return principal.operator || (principal.scopes[action]?.[kind]?.includes(id) ?? false);
}

/** A chat that does not exist yet has no known owner, and perhaps no agent. */
export interface ChatIdentity {
  id: string;
  agent?: string;
  owner?: string | null;
}

/** A `chats` scope names the chat. An `agents` scope covers only the subject's own chats with that agent. */
export function mayUseChat(principal: Principal, action: Action, { id, agent, owner }: ChatIdentity): boolean {
  if (grants(principal, action, "chats", id)) return true;
  if (owner !== undefined && owner !== principal.auth.subject) return false;
  if (agent !== undefined) return grants(principal, action, "agents", agent);
  return !principal.operator && Boolean(principal.scopes[action]?.agents?.length);
}

export function requireChat(principal: Principal, action: Action, chat: ChatIdentity): void {
  if (isExpired(principal)) throw tokenExpired();
  if (!mayUseChat(principal, action, chat)) throw forbidden(action, "chats", chat.id);
}

export function requireRun(
  principal: Principal,
  action: Action,
  run: { id: string; task?: string; tags?: string[] },
): void {
  if (isExpired(principal)) throw tokenExpired();
  // Being allowed to trigger a task does not extend to cancelling other people's runs of it.
  const byTask = action === "read" && run.task !== undefined && grants(principal, action, "tasks", run.task);
  const byTag = run.tags?.some((tag) => grants(principal, action, "tags", tag));
  if (!byTask && !byTag && !grants(principal, action, "runs", run.id)) throw forbidden(action, "runs", run.id);
}

export function requireTrigger(principal: Principal, task: string): void {
  if (!grants(principal, "write", "tasks", task)) throw forbidden("write", "tasks", task);
}

export function requireOperator(principal: Principal, what: string): void {
  if (principal.operator) return;
  throw new StintError("forbidden", `A public token cannot ${what}. Use the secret key, from your server.`);
}

function forbidden(action: Action, kind: string, id: string): StintError {
  const scope = `{ ${action}: { ${kind}: [${quote(id)}] } }`;
  return new StintError("forbidden", `This token does not allow that. Create one with the scope ${scope}.`);
}
