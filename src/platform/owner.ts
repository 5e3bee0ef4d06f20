import type { Json } from "../engine/json.ts";
import type { Scope } from "../engine/scope.ts";

/** Who asked for the work. The secret key and schedules have no subject. */
export interface Auth {
  subject: string | null;
  claims: Record<string, Json>;
}

export const NOBODY: Auth = { subject: null, claims: {} };

export type AddressKind = "run" | "chat" | "gate" | "scheduler" | "settings";
export type Address = `${AddressKind}:${string}`;

/** Where a run's steps execute. */
export type Place = "object" | "consumer";

/** Who wants to hear how a run or a token ends, and under which journal entry. */
export interface Watcher {
  address: Address;
  journalId: string;
  key: string;
}

/** The tool call in a chat that a run is working for, and what of the run that chat shows. */
export interface ShownIn extends Watcher {
  progress: boolean;
  approvals: boolean;
}

/** Where in the traces some work stands, and what its costs are counted under. */
export interface TraceContext {
  /** The run or chat whose erasure takes it. A chat whose id is used again is another source. */
  source: string;
  /** Its turn or run, after those above it. A prefix selects a whole tree. */
  path: string;
  /** Shared by a turn, or a run that nothing triggered, and all beneath it. */
  traceId: string;
  runId: string | null;
  chatId: string | null;
  turnId: string | null;
  task: string | null;
  agent: string | null;
  owner: string | null;
  /** Its own, and its chat's. */
  tags: string[];
  /** The eval that it is part of. Its failures are results, so they raise no errors or alerts. */
  evalId: string | null;
}

/** What an eval changes about the work that it tries. */
export interface Trial {
  /** Its idempotency and debounce keys are apart from everyone else's. */
  id: string;
  /** The version to use, by prompt. */
  prompts?: Record<string, number>;
  /** What a tool gives in place of running, by its name. */
  mocks?: Record<string, Json>;
  /** The tools that the code of an eval mocks. `mocks` comes first. */
  mockedBy?: { definition: string; tools: string[] };
  /** The tools that run for real, unless they are mocked or need approval. */
  liveTools?: string[] | "all";
}

/** The run or chat that a function belongs to, as its tools and subtasks inherit it. */
export interface Owner {
  address: Address;
  auth: Auth;
  clientData?: Json;
  tags?: string[];
  /** Where the request that began it all was sent, for building URLs. */
  origin?: string;
  site: TraceContext;
  /** How many runs stand above its subtasks. */
  depth: number;
  /** Whether its subtasks skip the queue. */
  keepsSubtasks: boolean;
  shownIn?: ShownIn;
  /** A chat's turn awaits it, directly or through the runs above it. */
  watched?: boolean;
  trial?: Trial;
  /** A chat's turn cannot be taken back. */
  canUndo?: false;
}

export function ownerOf({ caller }: Scope): Owner {
  return caller.owner as Owner;
}

/** Whether a person in a chat is waiting for this work. */
export function isWatched({ address, shownIn, watched }: Owner): boolean {
  return address.startsWith("chat:") || shownIn !== undefined || watched === true;
}

export function parseAddress(address: string): { kind: AddressKind; id: string } {
  const colon = address.indexOf(":");
  return { kind: address.slice(0, colon) as AddressKind, id: address.slice(colon + 1) };
}
