import { inProcess } from "../capability/in-process.ts";
import { httpOperation, operation } from "../capability/operation.ts";
import { requireAllowed } from "../capability/veto.ts";
import { cursorAfter, listOf, pageOf, writeCursor } from "../platform/http.ts";
import { mapFew } from "../platform/in-order.ts";
import { callRun } from "../tasks/protocol.ts";
import { runParams as params } from "../tasks/resources.ts";
import { catalog } from "./catalog.ts";
import { appEvals, defineEval } from "./definition.ts";
import { readEval } from "./ending.ts";
import { reportOf } from "./report.ts";
import {
  type DefinitionResource,
  definitionResource,
  evalListQuery,
  evalResource,
  positionIn,
  resultResource,
  resultsQuery,
  type StartOptions,
  startBody,
} from "./resources.ts";
import { startEval } from "./start.ts";

export const evalOperations = {
  definitions: httpOperation({
    route: "GET /v1/evals/definitions",
    summary: "List the evals in the code",
    access: { role: "viewer" },
    response: listOf(definitionResource),
    handle: listDefinitions,
  }),

  /** Resolves once it is stored. It goes on as a run, which has the same id. */
  start: operation({
    route: "POST /v1/evals",
    summary: "Start an eval",
    access: { role: "operator" },
    audit: ["eval.start"],
    idempotent: "with a key",
    body: startBody,
    response: evalResource,
    handle({ input, newId }) {
      requireAllowed("start an eval");
      return startEval(input, newId("run"));
    },
  }),

  list: operation({
    route: "GET /v1/evals",
    summary: "List evals, newest first",
    access: { role: "viewer" },
    query: evalListQuery,
    response: pageOf(evalResource),
    async handle({ input: { name, limit, cursor } }) {
      const rows = await catalog.evals({ name, before: positionIn(cursor), limit: limit + 1 });
      // One may be starting, or being deleted.
      const found = await mapFew(rows.slice(0, limit), ({ id }) =>
        readEval(id).catch((error) => (error.code === "eval_not_found" ? [] : Promise.reject(error))),
      );
      return { data: found.flat(), nextCursor: cursorAfter(rows, limit, ({ number }) => number) };
    },
  }),

  retrieve: operation({
    route: "GET /v1/evals/{id}",
    summary: "Read an eval's progress, and its report so far",
    access: { role: "viewer" },
    params,
    response: evalResource,
    handle: ({ params }) => readEval(params.id),
  }),

  results: operation({
    route: "GET /v1/evals/{id}/results",
    summary: "List an eval's cases in the dataset's order, each with its trials",
    access: { role: "viewer" },
    params,
    query: resultsQuery,
    response: pageOf(resultResource),
    async handle({ params, input: { limit, cursor, change } }) {
      const { data, next } = await reportOf(params.id).results(positionIn(cursor) ?? 0, limit, change);
      return { data, nextCursor: next === null ? null : writeCursor(next) };
    },
  }),

  cancel: operation({
    route: "POST /v1/evals/{id}/cancel",
    summary: "Stop an eval, and keep the trials that have finished",
    access: { role: "operator" },
    audit: ["eval.cancel"],
    idempotent: true,
    params,
    response: evalResource,
    async handle({ params: { id } }) {
      await reportOf(id).plan();
      await callRun(id, (run) => run.cancel());
      return readEval(id);
    },
  }),

  delete: operation({
    route: "DELETE /v1/evals/{id}",
    summary: "Stop an eval, and remove its report, runs and traces",
    access: { role: "operator" },
    audit: ["eval.delete"],
    params,
    async handle({ params: { id } }) {
      await reportOf(id).plan();
      await callRun(id, (run) => run.erase());
      await catalog.removeEval(id);
      await reportOf(id).erase();
    },
  }),
};

async function listDefinitions(): Promise<{ data: DefinitionResource[] }> {
  const data = appEvals()
    .all()
    .map(({ id, description = null, target, dataset, scorers, liveTools = [] }) => ({
      id,
      description,
      target,
      dataset: typeof dataset === "string" ? dataset : null,
      scorers: scorers.map(({ name }) => name),
      liveTools,
    }));
  return { data };
}

export const evals = {
  ...inProcess<typeof evalOperations, { start: StartOptions }>("evals", evalOperations),
  define: defineEval,
  /** The evals in the code. */
  definitions: listDefinitions,
};
