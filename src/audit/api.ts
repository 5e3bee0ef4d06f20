import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { ROLES } from "../auth/roles.ts";
import { journaled } from "../engine/step.ts";
import { iso } from "../platform/clock.ts";
import { anyJson, cursorAfter, type Page, pageOf, pageQuery, readCursor, responds } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { auditLog, type Filter } from "./log.ts";
import { OUTCOMES } from "./schema.ts";

const text = z.string().trim().max(300);
const listQuery = pageQuery(50, 1000).extend({
  q: text
    .refine((q) => q.split(/\s+/).length <= 10, "Expected at most 10 words")
    .optional()
    .describe("Words that must all be in the entry, in any case: its actor, action, target, details or outcome"),
  actor: text.optional().describe("Such as \"key:ci\", or just a key's name or a person's email address"),
  action: text.toLowerCase().optional().describe('Such as "run.cancel", or "run" for every action on runs'),
  target: text.optional(),
});

const entryResource = z
  .object({
    id: z.string(),
    at: z.string(),
    actor: z.string(),
    role: z.enum(ROLES),
    keyId: z.string().nullable(),
    action: z.string(),
    target: z.string().nullable().describe("The id of what was changed. For an approval, its chat or run"),
    details: z.record(z.string(), anyJson),
    outcome: z.enum(OUTCOMES).describe("Unknown while the change is being made, or if that was cut off"),
    error: z.string().nullable().describe("The refusal's code"),
  })
  .openapi("AuditEntry");

/** Who on the team changed what. */
export const audit = {
  /** Newest first. */
  list: (query: Filter & { limit?: number; cursor?: string } = {}): Promise<Page<z.infer<typeof entryResource>>> =>
    journaled("audit.list", async () => {
      const { limit, cursor, ...filter } = checkInput(listQuery, query);
      const rows = await auditLog.list(
        filter,
        cursor === undefined ? undefined : readCursor(cursor, z.int()),
        limit + 1,
      );
      return {
        data: rows.slice(0, limit).map(({ position: _, ...entry }) => ({ ...entry, at: iso(entry.at) })),
        nextCursor: cursorAfter(rows, limit, ({ position }) => position),
      };
    }),
};

export function addAuditRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/audit",
      summary: "List or search the changes that people and keys have made, newest first",
      request: { query: listQuery },
      responses: responds("A page of entries", pageOf(entryResource)),
    }),
    async (c) => c.json(await audit.list(c.req.valid("query")), 200),
  );
}
