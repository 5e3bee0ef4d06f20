import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { jsonBody, pageOf, responds } from "../platform/http.ts";
import { checkInput, parseJson } from "../platform/input.ts";
import {
  listChanges,
  listPrompts,
  listVersions,
  overridePrompt,
  previewPrompt,
  readPrompt,
  readVersion,
  removeOverride,
} from "./api.ts";
import {
  authorFields,
  changeResource,
  overrideBody,
  previewBody,
  previewResource,
  promptPageQuery,
  promptResource,
  versionResource,
} from "./resources.ts";
import { readStats, statsQuery, statsResource } from "./stats.ts";

const params = z.object({ id: z.string().trim().max(200) });
const responses = responds("The prompt", promptResource);

export function addPromptRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/prompts",
      summary: "List the deployed prompts",
      request: { query: promptPageQuery },
      responses: responds("A page of prompts, by id", pageOf(promptResource)),
    }),
    async (c) => c.json(await listPrompts(c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/prompts/{id}",
      summary: "Read a prompt: the code's version, and the override",
      request: { params },
      responses,
    }),
    async (c) => c.json(await readPrompt(c.req.valid("param").id), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/prompts/{id}/versions",
      summary: "List a prompt's versions, with their content",
      request: { params, query: promptPageQuery },
      responses: responds("A page of versions, newest first", pageOf(versionResource)),
    }),
    async (c) => c.json(await listVersions(c.req.valid("param").id, c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/prompts/{id}/versions/{version}",
      summary: "Read one version",
      request: { params: params.extend({ version: z.coerce.number().int().min(1) }) },
      responses: responds("The version", versionResource),
    }),
    async (c) => c.json(await readVersion(c.req.valid("param").id, c.req.valid("param").version), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/prompts/{id}/history",
      summary: "List a prompt's deploys and overrides, with who and why",
      request: { params, query: promptPageQuery },
      responses: responds("A page of changes, newest first", pageOf(changeResource)),
    }),
    async (c) => c.json(await listChanges(c.req.valid("param").id, c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/prompts/{id}/stats",
      summary: "Compare a prompt's versions: calls, tokens, cost, latency and scores",
      request: { params, query: statsQuery },
      responses: responds("The versions that were used, newest first", statsResource),
    }),
    async (c) => c.json(await readStats(c.req.valid("param").id, c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "put",
      path: "/v1/prompts/{id}/override",
      summary: "Override a prompt, roll it back to a version, or change the override's percentage",
      request: { params, body: jsonBody(overrideBody) },
      responses,
    }),
    async (c) => c.json(await overridePrompt(c.req.valid("param").id, c.req.valid("json"), c.var.principal), 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/prompts/{id}/override",
      summary: "Go back to the code's version",
      description: "`reason` and `actor` may be sent as a JSON body instead.",
      request: { params, query: authorFields },
      responses,
    }),
    async (c) => {
      // Not declared, since some proxies drop the body of a DELETE.
      const body = checkInput(authorFields, parseJson((await c.req.text()) || "{}", "The body"));
      const author = { ...c.req.valid("query"), ...body };
      return c.json(await removeOverride(c.req.valid("param").id, author, c.var.principal), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/prompts/{id}/preview",
      summary: "Fill in a prompt, a version or a draft, and save nothing",
      request: { params, body: jsonBody(previewBody) },
      responses: responds("What resolve() would give", previewResource),
    }),
    async (c) => c.json(await previewPrompt(c.req.valid("param").id, c.req.valid("json")), 200),
  );
}
