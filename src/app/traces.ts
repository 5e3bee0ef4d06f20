import type { z } from "zod";
import { toJson } from "../engine/json.ts";
import { journaled } from "../engine/step.ts";
import type { Page } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import {
  changeError,
  type ErrorGroup,
  errorChange,
  errorListQuery,
  type Failure,
  listErrors,
  listFailures,
  readError,
} from "../traces/errors.ts";
import type { Paging } from "../traces/lists.ts";
import { type LogLine, logQuery, searchLogs } from "../traces/logs.ts";
import { queryBody } from "../traces/query/request.ts";
import { type QueryResult, runQuery } from "../traces/query/run.ts";
import { listQuery } from "../traces/resources.ts";
import { type Health, readHealth } from "./health.ts";

type Moments = { since?: string | Date; until?: string | Date };
type Given<Schema extends z.ZodType> = Omit<Partial<z.output<Schema>>, keyof Moments | "format"> & Moments;

/** Questions across runs and chats. The trace store answers them, and may lag by a second or two. */
export const traces = {
  query: (query: Given<typeof queryBody> & Pick<z.output<typeof queryBody>, "from">): Promise<QueryResult> =>
    journaled("traces.query", () => runQuery(checkInput(queryBody.omit({ format: true }), toJson(query)))),

  /** Newest first. A short page may still have a `nextCursor`. */
  logs: (query: Given<typeof logQuery> = {}): Promise<Page<LogLine>> =>
    journaled("traces.logs", () => searchLogs(checkInput(logQuery, toJson(query)))),

  health: (): Promise<Health> => journaled("traces.health", readHealth),
};

/** The failures of runs and turns, grouped by fingerprint. */
export const errors = {
  /** The open ones by default, the most recently seen first. */
  list: (query: Partial<z.output<typeof errorListQuery>> = {}): Promise<Page<ErrorGroup>> =>
    journaled("errors.list", () => listErrors(checkInput(errorListQuery, query))),

  retrieve: (fingerprint: string): Promise<ErrorGroup> => journaled("errors.retrieve", () => readError(fingerprint)),

  failures: (fingerprint: string, paging: Partial<Paging> = {}): Promise<Page<Failure>> =>
    journaled("errors.failures", () => listFailures(fingerprint, checkInput(listQuery, paging))),

  /** A resolved error opens again if it returns. An ignored one raises no alerts. */
  update: (fingerprint: string, change: z.output<typeof errorChange>): Promise<ErrorGroup> =>
    journaled("errors.update", () => changeError(fingerprint, checkInput(errorChange, change))),
};
