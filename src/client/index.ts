export type {
  AlertDestination,
  ApiKey,
  Approval,
  AuditEntry,
  Caller,
  Chat,
  Erasure,
  Eval,
  EvalResult,
  Queue,
  Schedule,
  Span,
} from "./api-types.ts";
export type { Working } from "./chat/frames.ts";
export { StintChatTransport, type StintChatTransportOptions } from "./chat/transport.ts";
export { type Client, createClient } from "./client.ts";
export { StintClientError } from "./error.ts";
export type { ClientOptions } from "./http.ts";
export type { TriggerOptions } from "./runs.ts";
export type { OutputOf, PayloadOf, Run, RunEvent, RunHandle, RunStatus, TaskType } from "./task-types.ts";
