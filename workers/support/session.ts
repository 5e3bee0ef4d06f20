import { Hono } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { sha256 } from "hono/utils/crypto";
import { auth } from "stint";
import { support } from "./agent.ts";
import { chooseModel } from "./model.ts";
import { research } from "./tasks.ts";

// Stands in for your own sign-in: every browser is a customer, known by a cookie. The token reaches only that
// customer's chats with this one agent, and can start the research task.
export const session = new Hono().post("/", async (c) => {
  const { label, offline } = chooseModel();
  if (!offline && !["localhost", "127.0.0.1", "[::1]"].includes(new URL(c.req.url).hostname)) {
    const message = "Anyone could spend on this model. Put your own sign-in in /api/session, in place of this check.";
    return c.json({ error: { message } }, 403);
  }
  const visitor = getCookie(c, "visitor") ?? crypto.randomUUID();
  setCookie(c, "visitor", visitor, { httpOnly: true, sameSite: "Strict", maxAge: 30 * 86_400 });
  const token = await auth.createPublicToken({
    subject: `visitor-${(await sha256(visitor))?.slice(0, 24)}`,
    scopes: { read: { agents: [support.id] }, write: { agents: [support.id], tasks: [research.id] } },
  });
  return c.json({ token, model: { label, offline } });
});
