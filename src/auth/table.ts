import type { Principal } from "./principal.ts";
import { covers, type Role } from "./roles.ts";

export interface Rule {
  /** The least role that may use it. Null is for a route that takes no credential. */
  role: Role | null;
  /** Someone with scopes gets in too, and the route checks this scope against the chat, run or task. */
  scope?: "read" | "write" | "any";
  /** Its action in the audit log, then the fields of its body to record there. None may hold content or a secret. */
  audit?: [action: string, ...fields: string[]];
}

/** Who may use each route. One that is not here refuses everyone. */
export const RULES: Record<string, Rule> = {
  // Chats
  "POST /v1/agents/{agent}/chat": { role: "operator", scope: "write" },
  "GET /v1/agents/{agent}/chat/{chatId}/stream": { role: "viewer", scope: "read" },
  "GET /v1/agents/{agent}/chat/{chatId}/ws": { role: "viewer", scope: "read" },
  "GET /v1/agents": { role: "viewer" },
  "GET /v1/chats": { role: "viewer", scope: "read" },
  "POST /v1/chats": { role: "operator" },
  "GET /v1/chats/{chatId}": { role: "viewer", scope: "read" },
  "PATCH /v1/chats/{chatId}": { role: "operator", audit: ["chat.update", "expiresAt"] },
  "DELETE /v1/chats/{chatId}": { role: "admin", audit: ["chat.erase"] },
  "GET /v1/chats/{chatId}/messages": { role: "viewer", scope: "read" },
  "POST /v1/chats/{chatId}/messages": { role: "operator" },
  "POST /v1/chats/{chatId}/actions": { role: "operator", scope: "write", audit: ["chat.action", "type"] },
  "POST /v1/chats/{chatId}/history": { role: "operator", audit: ["chat.rewrite"] },
  "POST /v1/chats/{chatId}/transcript": { role: "operator", audit: ["chat.reload"] },
  "POST /v1/chats/{chatId}/stop": { role: "operator", scope: "write", audit: ["chat.stop"] },
  "POST /v1/chats/{chatId}/close": { role: "operator", audit: ["chat.close"] },
  "GET /v1/chats/{chatId}/feedback": { role: "viewer", scope: "read" },
  "PUT /v1/chats/{chatId}/messages/{messageId}/feedback": { role: "operator", scope: "write" },
  "DELETE /v1/chats/{chatId}/messages/{messageId}/feedback": { role: "operator", scope: "write" },

  // Approvals
  "GET /v1/approvals": { role: "viewer" },
  "POST /v1/chats/{chatId}/approvals/{id}": {
    role: "approver",
    scope: "write",
    audit: ["approval.answer", "approved", "actor"],
  },
  "POST /v1/runs/{id}/approvals/{approvalId}": {
    role: "approver",
    scope: "write",
    audit: ["approval.answer", "approved", "actor"],
  },

  // Tasks and runs
  "GET /v1/tasks": { role: "viewer" },
  "GET /v1/versions": { role: "viewer" },
  "POST /v1/tasks/{task}/trigger": { role: "operator", scope: "write" },
  "POST /v1/tasks/{task}/batch": { role: "operator", scope: "write" },
  "GET /v1/runs": { role: "viewer" },
  "POST /v1/runs/bulk": { role: "operator", audit: ["run.bulk", "action"] },
  "GET /v1/runs/{id}": { role: "viewer", scope: "read" },
  "GET /v1/runs/{id}/events": { role: "viewer", scope: "read" },
  "GET /v1/runs/{id}/ws": { role: "viewer", scope: "read" },
  "GET /v1/runs/{id}/journal": { role: "admin", audit: ["run.journal"] },
  "DELETE /v1/runs/{id}": { role: "admin", audit: ["run.erase"] },
  "POST /v1/runs/{id}/cancel": { role: "operator", scope: "write", audit: ["run.cancel"] },
  "POST /v1/runs/{id}/retry": { role: "operator", audit: ["run.retry", "force"] },
  "POST /v1/runs/{id}/fork": { role: "operator", audit: ["run.fork", "from"] },
  "POST /v1/runs/{id}/resume": { role: "operator", audit: ["run.resume"] },
  "POST /v1/runs/{id}/replay": { role: "operator", audit: ["run.replay"] },
  "POST /v1/runs/{id}/reschedule": { role: "operator", audit: ["run.reschedule", "delay"] },
  "POST /v1/waitpoints": { role: "operator" },
  "POST /v1/waitpoints/{id}/complete": { role: "operator", audit: ["waitpoint.complete"] },
  "POST /v1/waitpoints/{id}/callback/{secret}": { role: null },

  // Queues and schedules
  "GET /v1/queues": { role: "viewer" },
  "GET /v1/queues/{name}": { role: "viewer" },
  "POST /v1/queues/{name}/pause": { role: "operator", audit: ["queue.pause"] },
  "POST /v1/queues/{name}/resume": { role: "operator", audit: ["queue.resume"] },
  "PUT /v1/queues/{name}/override": { role: "operator", audit: ["queue.override", "total", "perKey"] },
  "DELETE /v1/queues/{name}/override": { role: "operator", audit: ["queue.restore"] },
  "GET /v1/schedules": { role: "viewer" },
  "POST /v1/schedules": { role: "operator", audit: ["schedule.create", "task", "cron", "timezone"] },
  "GET /v1/schedules/preview": { role: "viewer" },
  "GET /v1/schedules/{id}": { role: "viewer" },
  "PATCH /v1/schedules/{id}": { role: "operator", audit: ["schedule.update", "cron", "timezone", "active"] },
  "DELETE /v1/schedules/{id}": { role: "operator", audit: ["schedule.delete"] },
  "POST /v1/schedules/{id}/run": { role: "operator", audit: ["schedule.run"] },

  // Traces, errors and alerts
  "GET /v1/chats/{chatId}/trace": { role: "viewer" },
  "GET /v1/chats/{chatId}/cost": { role: "viewer" },
  "GET /v1/runs/{id}/trace": { role: "viewer" },
  "GET /v1/runs/{id}/cost": { role: "viewer" },
  "POST /v1/query": { role: "viewer" },
  "GET /v1/query/fields": { role: "viewer" },
  "GET /v1/logs": { role: "viewer" },
  "GET /v1/health": { role: "viewer" },
  "GET /v1/errors": { role: "viewer" },
  "GET /v1/errors/{fingerprint}": { role: "viewer" },
  "GET /v1/errors/{fingerprint}/failures": { role: "viewer" },
  "PATCH /v1/errors/{fingerprint}": { role: "operator", audit: ["error.update", "status"] },
  "GET /v1/alerts/destinations": { role: "viewer" },
  "POST /v1/alerts/destinations": { role: "admin", audit: ["alert.create", "name", "type"] },
  "GET /v1/alerts/destinations/{id}": { role: "viewer" },
  "PATCH /v1/alerts/destinations/{id}": { role: "admin", audit: ["alert.update", "name", "enabled"] },
  "DELETE /v1/alerts/destinations/{id}": { role: "admin", audit: ["alert.delete"] },
  "POST /v1/alerts/destinations/{id}/test": { role: "admin", audit: ["alert.test"] },
  "POST /v1/alerts/destinations/{id}/rotate-secret": { role: "admin", audit: ["alert.rotate"] },

  // Prompts
  "GET /v1/prompts": { role: "viewer" },
  "GET /v1/prompts/{id}": { role: "viewer" },
  "GET /v1/prompts/{id}/history": { role: "viewer" },
  "GET /v1/prompts/{id}/stats": { role: "viewer" },
  "GET /v1/prompts/{id}/versions": { role: "viewer" },
  "GET /v1/prompts/{id}/versions/{version}": { role: "viewer" },
  "POST /v1/prompts/{id}/preview": { role: "viewer" },
  "PUT /v1/prompts/{id}/override": { role: "operator", audit: ["prompt.override", "version", "model", "actor"] },
  "DELETE /v1/prompts/{id}/override": { role: "operator", audit: ["prompt.restore"] },

  // Evals
  "GET /v1/evals": { role: "viewer" },
  "POST /v1/evals": { role: "operator", audit: ["eval.start"] },
  "GET /v1/evals/definitions": { role: "viewer" },
  "GET /v1/evals/{id}": { role: "viewer" },
  "GET /v1/evals/{id}/results": { role: "viewer" },
  "POST /v1/evals/{id}/cancel": { role: "operator", audit: ["eval.cancel"] },
  "DELETE /v1/evals/{id}": { role: "operator", audit: ["eval.delete"] },
  "GET /v1/scores": { role: "viewer" },
  "GET /v1/datasets": { role: "viewer" },
  "GET /v1/datasets/{id}": { role: "viewer" },
  "PUT /v1/datasets/{id}": { role: "operator", audit: ["dataset.upload"] },
  "DELETE /v1/datasets/{id}": { role: "operator", audit: ["dataset.delete"] },
  "GET /v1/datasets/{id}/cases": { role: "viewer" },
  "POST /v1/datasets/{id}/cases": { role: "operator", audit: ["dataset.add"] },
  "POST /v1/datasets/{id}/save": { role: "operator", audit: ["dataset.add"] },
  "DELETE /v1/datasets/{id}/cases/{caseId}": { role: "operator", audit: ["dataset.remove"] },

  // Access
  "GET /v1/keys": { role: "admin" },
  "POST /v1/keys": { role: "admin", audit: ["key.create", "name", "role"] },
  "DELETE /v1/keys/{id}": { role: "admin", audit: ["key.revoke"] },
  "GET /v1/audit": { role: "admin" },
  "POST /v1/auth/tokens": { role: "operator" },
  "POST /v1/auth/links": { role: "viewer" },
  "GET /v1/auth/me": { role: "viewer", scope: "any" },
  "GET /v1/openapi.json": { role: "viewer", scope: "any" },
  "GET /v1/auth/methods": { role: null },
  "POST /v1/auth/session": { role: null },
  "DELETE /v1/auth/session": { role: null },
  "GET /v1/auth/link": { role: null },
  "GET /v1/auth/login": { role: null },
  "GET /v1/auth/callback": { role: null },
};

export function admits({ role, scope }: Rule, principal: Principal): boolean {
  return role === null || covers(principal.role, role) || (scope !== undefined && principal.scopes !== undefined);
}

export function routesOpenTo(principal: Principal): string[] {
  return Object.entries(RULES).flatMap(([route, rule]) => (admits(rule, principal) ? route : []));
}
