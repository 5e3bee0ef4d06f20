import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { jsonBody, pageOf, responds } from "../platform/http.ts";
import { caseResource, readCases } from "./cases.ts";
import { catalog } from "./catalog.ts";
import { addBody, listCases, listDatasets, saveBody, saveCase } from "./datasets.ts";
import { readFile } from "./files.ts";
import { datasetId, datasetResource, paging } from "./resources.ts";

const params = z.object({ id: datasetId });
const uploadQuery = z.object({
  replace: z.enum(["true", "false"]).optional().describe("With false, a dataset that has other cases is left as it is"),
});

export function addDatasetRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/datasets",
      summary: "List the stored datasets",
      request: { query: paging },
      responses: responds("A page of datasets, by id", pageOf(datasetResource)),
    }),
    async (c) => c.json(await listDatasets(c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/datasets/{id}",
      summary: "Read a dataset's size",
      request: { params },
      responses: responds("The dataset", datasetResource),
    }),
    async (c) => c.json(await catalog.dataset(c.req.valid("param").id), 200),
  );

  api.openapi(
    createRoute({
      method: "put",
      path: "/v1/datasets/{id}",
      summary: "Create or replace a dataset",
      description: "The body is a file of CSV, JSON Lines or a JSON array, whatever its Content-Type.",
      request: { params, query: uploadQuery },
      responses: responds("The dataset", datasetResource),
    }),
    async (c) => {
      const cases = readFile(new Uint8Array(await c.req.arrayBuffer()));
      const store = c.req.valid("query").replace === "false" ? "create" : "replace";
      return c.json(await catalog[store](c.req.valid("param").id, cases), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/datasets/{id}",
      summary: "Delete a dataset. Reports keep their own copies",
      request: { params },
      responses: responds("It is gone", z.object({ id: z.string() })),
    }),
    async (c) => {
      const { id } = c.req.valid("param");
      await catalog.removeDataset(id);
      return c.json({ id }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/datasets/{id}/cases",
      summary: "List a dataset's cases",
      request: { params, query: paging },
      responses: responds("A page of cases", pageOf(caseResource)),
    }),
    async (c) => c.json(await listCases(c.req.valid("param").id, c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/datasets/{id}/cases",
      summary: "Add cases. Each replaces the one that has its id",
      request: { params, body: jsonBody(addBody) },
      responses: responds("The dataset", datasetResource),
    }),
    async (c) => c.json(await catalog.add(c.req.valid("param").id, readCases(c.req.valid("json").cases)), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/datasets/{id}/save",
      summary: "Save a real run or chat turn as a case",
      request: { params, body: jsonBody(saveBody) },
      responses: responds("The case", caseResource),
    }),
    async (c) => c.json(await saveCase(c.req.valid("param").id, c.req.valid("json")), 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/datasets/{id}/cases/{caseId}",
      summary: "Remove a case",
      request: { params: params.extend({ caseId: z.string().trim().max(200) }) },
      responses: responds("The dataset", datasetResource),
    }),
    async (c) => c.json(await catalog.removeCase(c.req.valid("param").id, c.req.valid("param").caseId), 200),
  );
}
