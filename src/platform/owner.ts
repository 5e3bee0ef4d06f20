import type { Json } from "../engine/json.ts";
import type { Scope } from "../engine/scope.ts";

/** Who asked for the work. The secret key and schedules have no subject. */
export interface Auth {
  subject: string | null;
  claims: Record<string, Json>;
}

export const NOBODY: Auth = { subject: null, claims: {} };

export type Address = `${"run" | "chat"}:${string}`;

/** Where a run's steps execute. */
export type Place = "object" | "consumer";

/** The run or chat that a function belongs to, as its tools and subtasks inherit it. */
export interface Owner {
  address: Address;
  auth: Auth;
  clientData?: Json;
  /** Its place in the trace store. The paths of its subtasks extend it. */
  path: string;
  /** How many runs stand above its subtasks. */
  depth: number;
  /** Whether its subtasks skip the queue. */
  keepsSubtasks: boolean;
}

export function ownerOf({ caller }: Scope): Owner {
  return caller.owner as Owner;
}

export function parseAddress(address: string): { kind: "run" | "chat"; id: string } {
  return { kind: address.startsWith("run:") ? "run" : "chat", id: address.slice(address.indexOf(":") + 1) };
}
