import type { Attributes, SpanStatus } from "../engine/journal.ts";
import type { TraceContext } from "../platform/context.ts";
import type { Row, TableName } from "./schema.ts";

/** Columns of the trace store that a capability fills in, through `dimensionsOf`. All work beneath inherits them. */
export interface Dimensions {
  /** The eval that it is part of. Its failures are results, so they raise no errors or alerts. */
  evalId: string | null;
}

export const NO_DIMENSIONS: Dimensions = { evalId: null };

declare module "../platform/context.ts" {
  interface TraceContext extends Dimensions {}
}

export interface Span {
  id: string;
  parentId: string | null;
  kind: string;
  name: string;
  status: SpanStatus;
  /** Its order among the spans that have its path. The first that the store hears of stands. */
  position: number;
  startedAt: number;
  endedAt: number | null;
  attributes: Attributes;
  /** Who asked for a model call. In a shared chat, that need not be the owner. */
  subject?: string | null;
}

/** The store makes all of a span's rows from this: its own, and its turn's, model call's or failure's. */
export type SpanEvent = { table: "spans"; row: Span & TraceContext & { revision: number; deployment: string | null } };

type Sent = Exclude<TableName, "spans" | "turns" | "modelCalls">;
export type RowEvent = { [Name in Sent]: { table: Name; row: Row<Name> } }[Sent];

/** Removes a run's or a chat's own rows. Its subtasks remove theirs. */
export type EraseEvent = {
  table: "erased";
  row: Pick<TraceContext, "source" | "path"> & ({ runId: string } | { chatId: string });
};

/** What waits in an outbox. Objects on two deployments may hold these, so change them only by adding. */
export type TraceEvent = SpanEvent | RowEvent | EraseEvent;

/** What a run's function emits to its own object, to have a row recorded. */
export interface TraceMessage {
  type: "trace";
  event: RowEvent;
}

export function isRoot({ kind }: Pick<Span, "kind">): boolean {
  return kind === "run" || kind === "turn";
}

/** A span's error, in the parts that every error has. */
export function errorOf({ attributes }: Pick<Span, "attributes">): {
  name: string;
  message: string | null;
  code: unknown;
} {
  const { name, message, code } = Object(attributes.error);
  return {
    name: typeof name === "string" ? name.slice(0, 256) : "Error",
    message: typeof message === "string" ? message.slice(0, 1000) : null,
    code,
  };
}
