import type { Eval, EvalCase } from "./api-types.ts";
import { pause } from "./backoff.ts";
import { type Body, type CallOptions, type Http, type OnceOptions, type Query, stringify } from "./http.ts";

const POLL_MS = 1000;

type GivenCase = Omit<EvalCase, "id" | "input"> & { id?: string | number; input: unknown };

export function evalsApi(http: Http) {
  const retrieve = (id: string, call?: CallOptions) => http.json("GET /v1/evals/{id}", [id], call);
  return {
    /** The evals in the code. */
    definitions: (call?: CallOptions) => http.json("GET /v1/evals/definitions", [], call),
    start: (body: Body<"POST /v1/evals">, call?: OnceOptions) => http.once("POST /v1/evals", [], { ...call, body }),
    /** Its progress, and its report so far. */
    retrieve,
    /** Reads it every second until it ends, however that is. Aborting stops the wait, and not the eval. */
    async wait(
      started: string | { id: string },
      { onProgress, signal }: CallOptions & { onProgress?(report: Eval): void } = {},
    ): Promise<Eval> {
      for (; ; await pause(POLL_MS, signal)) {
        const report = await retrieve(typeof started === "string" ? started : started.id, { signal });
        onProgress?.(report);
        if (report.status !== "running") return report;
      }
    },
    /** Newest first. */
    list: (query: Query<"GET /v1/evals"> = {}, call?: CallOptions) => http.pages("GET /v1/evals", [], query, call),
    /** Each case with its trials, in the dataset's order. */
    results: (id: string, query: Query<"GET /v1/evals/{id}/results"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/evals/{id}/results", [id], query, call),
    cancel: (id: string, call?: CallOptions) =>
      http.json("POST /v1/evals/{id}/cancel", [id], { ...call, repeatable: true }),
    delete: (id: string, call?: CallOptions) => http.json("DELETE /v1/evals/{id}", [id], call),
  };
}

export function datasetsApi(http: Http) {
  return {
    list: (query: Query<"GET /v1/datasets"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/datasets", [], query, call),
    retrieve: (id: string, call?: CallOptions) => http.json("GET /v1/datasets/{id}", [id], call),
    cases: (id: string, query: Query<"GET /v1/datasets/{id}/cases"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/datasets/{id}/cases", [id], query, call),
    /** Creates or replaces it, from cases, or from a file of CSV or JSON Lines. Pass a file's bytes: it may not be UTF-8. */
    upload: (
      id: string,
      content: GivenCase[] | string | Uint8Array | Blob,
      { replace, ...call }: CallOptions & { replace?: boolean } = {},
    ) =>
      http.json("PUT /v1/datasets/{id}", [id], {
        ...call,
        query: { replace: replace === false ? "false" : undefined },
        file: Array.isArray(content) ? stringify(content) : content,
        repeatable: true,
      }),
    /** Creates it if need be. A case replaces the one that has its id. */
    add: (id: string, cases: GivenCase[], call?: CallOptions) =>
      http.json("POST /v1/datasets/{id}/cases", [id], { ...call, body: { cases }, repeatable: true }),
    /** Adds a copy of a real run or turn. */
    save: (id: string, body: Body<"POST /v1/datasets/{id}/save">, call?: CallOptions) =>
      http.json("POST /v1/datasets/{id}/save", [id], { ...call, body, repeatable: true }),
    removeCase: (id: string, caseId: string, call?: CallOptions) =>
      http.json("DELETE /v1/datasets/{id}/cases/{caseId}", [id, caseId], { ...call, repeatable: true }),
    delete: (id: string, call?: CallOptions) =>
      http.json("DELETE /v1/datasets/{id}", [id], { ...call, repeatable: true }),
  };
}

export function scoresApi(http: Http) {
  return {
    /** Newest first. */
    list: (query: Query<"GET /v1/scores"> = {}, call?: CallOptions) => http.pages("GET /v1/scores", [], query, call),
  };
}
