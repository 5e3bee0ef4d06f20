import { z } from "zod";
import { toJson } from "../engine/json.ts";
import { journaled, newId } from "../engine/step.ts";
import { cursorAfter, type Page, readCursor, writeCursor } from "../platform/http.ts";
import { mapFew } from "../platform/in-order.ts";
import { checkInput } from "../platform/input.ts";
import { callRun } from "../tasks/protocol.ts";
import { refuseInTrial } from "../tasks/trials.ts";
import { catalog } from "./catalog.ts";
import { allEvals, defineEval } from "./definition.ts";
import { readEval } from "./ending.ts";
import { reportOf } from "./report.ts";
import {
  type DefinitionResource,
  type EvalResource,
  evalListQuery,
  type ResultResource,
  resultsQuery,
  type StartOptions,
  startBody,
} from "./resources.ts";
import { startEval } from "./start.ts";

type ListQuery = z.output<typeof evalListQuery>;
type ResultsQuery = z.output<typeof resultsQuery>;

export function positionIn(cursor: string | undefined): number | undefined {
  return cursor === undefined ? undefined : readCursor(cursor, z.int().min(0));
}

export function listDefinitions(): { data: DefinitionResource[] } {
  const data = allEvals().map(({ id, description = null, target, dataset, scorers }) => {
    return {
      id,
      description,
      target,
      dataset: typeof dataset === "string" ? dataset : null,
      scorers: scorers.map(({ name }) => name),
    };
  });
  return { data };
}

export async function listEvals({ name, limit, cursor }: ListQuery): Promise<Page<EvalResource>> {
  const rows = await catalog.evals({ name, before: positionIn(cursor), limit: limit + 1 });
  // One may be starting, or being deleted.
  const found = await mapFew(rows.slice(0, limit), ({ id }) =>
    readEval(id).catch((error) => (error.code === "eval_not_found" ? [] : Promise.reject(error))),
  );
  return { data: found.flat(), nextCursor: cursorAfter(rows, limit, ({ number }) => number) };
}

export async function listResults(id: string, { limit, cursor, change }: ResultsQuery): Promise<Page<ResultResource>> {
  const { data, next } = await reportOf(id).results(positionIn(cursor) ?? 0, limit, change);
  return { data, nextCursor: next === null ? null : writeCursor(next) };
}

export async function cancelEval(id: string): Promise<EvalResource> {
  await reportOf(id).plan();
  await callRun(id, (run) => run.cancel());
  return readEval(id);
}

export async function deleteEval(id: string): Promise<void> {
  await reportOf(id).plan();
  await callRun(id, (run) => run.erase());
  await catalog.removeEval(id);
  await reportOf(id).erase();
}

export const evals = {
  define: defineEval,

  /** The evals in the code. */
  definitions: async (): Promise<{ data: DefinitionResource[] }> => listDefinitions(),

  /** Resolves once it is stored. It goes on as a run, which has the same id. */
  start: (options: StartOptions): Promise<EvalResource> =>
    journaled("evals.start", () => {
      refuseInTrial("start an eval");
      const checked = checkInput(startBody, toJson(options));
      return startEval(checked, newId("run", JSON.stringify(checked)));
    }),

  /** Its progress, and its report so far. */
  retrieve: (id: string): Promise<EvalResource> => journaled("evals.retrieve", () => readEval(id)),

  /** Newest first. */
  list: (query: Partial<ListQuery> = {}): Promise<Page<EvalResource>> =>
    journaled("evals.list", () => listEvals(checkInput(evalListQuery, query))),

  /** Each case with its trials, in the dataset's order. */
  results: (id: string, query: Partial<ResultsQuery> = {}): Promise<Page<ResultResource>> =>
    journaled("evals.results", () => listResults(id, checkInput(resultsQuery, query))),

  /** The trials that have finished stay in its report. */
  cancel: (id: string): Promise<EvalResource> => journaled("evals.cancel", () => cancelEval(id)),

  /** Stops it, and removes its report, runs and traces. */
  delete: (id: string): Promise<void> => journaled("evals.delete", () => deleteEval(id)),
};
