// Stands in for a CRM until CRM_URL is set: five made-up contacts for any tenant, two to a page.
import { Hono } from "hono";

const IDS = ["1", "2", "3", "4", "5"];

export const standInCrm = new Hono().get("/tenants/:tenant/contacts", (c) => {
  const start = Number(c.req.query("cursor") ?? 0);
  const contacts = IDS.slice(start, start + 2).map((id) => ({ id, email: `${id}@${c.req.param("tenant")}.example` }));
  return c.json({ contacts, next: start + 2 < IDS.length ? String(start + 2) : null });
});
