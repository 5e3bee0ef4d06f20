import { OPERATIONS } from "./api-operations.ts";
import type { Eval, EvalCase } from "./api-types.ts";
import { pause } from "./backoff.ts";
import { type CallOptions, type Http, stringify } from "./http.ts";
import { methods } from "./methods.ts";

const POLL_MS = 1000;

type GivenCase = Omit<EvalCase, "id" | "input"> & { id?: string | number; input: unknown };

export function evalsApi(http: Http) {
  const derived = methods(http, OPERATIONS.evals);
  return {
    ...derived,

    /** Reads it every second until it ends, however that is. Aborting stops the wait, and not the eval. */
    async wait(
      started: string | { id: string },
      { onProgress, signal }: CallOptions & { onProgress?(report: Eval): void } = {},
    ): Promise<Eval> {
      for (; ; await pause(POLL_MS, signal)) {
        const report = await derived.retrieve(typeof started === "string" ? started : started.id, { signal });
        onProgress?.(report);
        if (report.status !== "running") return report;
      }
    },
  };
}

export function datasetsApi(http: Http) {
  const derived = methods(http, OPERATIONS.datasets);
  return {
    ...derived,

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
    add: (id: string, cases: GivenCase[], call?: CallOptions) => derived.add(id, { cases }, call),
  };
}
