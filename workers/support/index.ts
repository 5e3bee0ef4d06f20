import { Hono } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { sha256 } from "hono/utils/crypto";
import { auth, createApp, runs } from "stint";
import { dashboard } from "stint/dashboard";
import { mcp } from "stint/mcp";
import { delivery, support, supportPrompt } from "./agent.ts";
import { supportEval } from "./evals.ts";
import { chooseModel } from "./model.ts";
import { digest, research } from "./tasks.ts";

export * from "stint/objects";

const stint = createApp({
  agents: [support],
  subagents: [delivery],
  tasks: [research, digest],
  prompts: [supportPrompt],
  evals: [supportEval],
  plugins: [dashboard(), mcp()],
});
const site = new Hono();

// Stands in for your own sign-in: every browser is a customer, known by a cookie. The token reaches only that
// customer's chats with this one agent, and can start the research task.
site.post("/api/session", async (c) => {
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

site.get("/api/digest", async (c) => {
  const [latest] = (await runs.list({ task: digest.id, status: "COMPLETED", limit: 1 })).data;
  return c.json(latest ? (await runs.retrieve(latest.id)).output : null);
});

site.on("ALL", ["/v1/*", "/dashboard/*", "/mcp"], (c) => stint.fetch(c.req.raw, c.env, c.executionCtx));
site.onError((error, c) => c.json({ error: { message: error.message } }, 500));

export default { ...stint, fetch: site.fetch };
