import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { type Page, pageOf, responds } from "../platform/http.ts";
import { listApprovals } from "../traces/lists.ts";
import { type ApprovalResource, approvalListQuery, approvalResource } from "./resources.ts";

export function addApprovalRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/approvals",
      summary: "List the approvals of chats and runs, by default the pending ones",
      request: { query: approvalListQuery },
      responses: responds("A page of approvals", pageOf(approvalResource)),
    }),
    async (c) => c.json((await listApprovals(c.req.valid("query"))) as Page<ApprovalResource>, 200),
  );
}
