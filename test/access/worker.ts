// The tests' Worker, as a company would set it up: with single sign-on, a login of its own, and a page.
import { env } from "cloudflare:workers";
import { cloudflareAccess, keys, oidc, prompts, task, wait } from "stint";
import { AuditLog } from "../../src/audit/log.ts";
import { Keyring } from "../../src/auth/keys/keyring.ts";
import { agents } from "../worker/agents.ts";
import { app, deploy } from "../worker/deployed.ts";
import worker from "../worker/index.ts";
import { scripts } from "../worker/scripts.ts";
import { tasks } from "../worker/tasks.ts";

export * from "../worker/index.ts";

const roles = {
  admin: { emails: env.ADMINS ?? [" Admin@Example.com "] },
  approver: { groups: ["support"] },
  viewer: { domains: ["@example.com"] },
};

const issueKey = task({
  id: "issue-key",
  async run({ name }) {
    const { key } = await keys.create({ name, role: "viewer" });
    await wait.for("1h");
    return [...key].reverse().join("");
  },
});

/** Makes the request that its query names, and copies none of its caller's headers. */
const relay = {
  name: "relay",
  mount: {
    path: "/relay",
    fetch(request, { api }) {
      const url = new URL(request.url);
      const { method, path } = Object.fromEntries(url.searchParams);
      return api(new Request(url.origin + path, { method }));
    },
  },
};

const options = {
  agents,
  tasks: [...scripts, ...tasks, issueKey],
  prompts: [prompts.define({ id: "greeting", content: "Hi {{name}}" })],
  plugins: [relay],
  allowedOrigins: env.ORIGINS,
  locationHint: "weur",
  sso: env.OIDC ? oidc({ ...env.OIDC, roles }) : env.ACCESS && cloudflareAccess({ ...env.ACCESS, roles }),
  /** Its login is a cookie, or a bearer token, that simply says who the user is. */
  authenticate({ headers }) {
    const login = `${headers.get("cookie")} ${headers.get("authorization")}`.match(/login=([^;\s]+)/)?.[1];
    return login ? JSON.parse(decodeURIComponent(login)) : null;
  },
};
deploy(options);
const redeploy = (changes) => void deploy(Object.assign(options, changes));

const faults = { rosters: 0, audit: null };
const { roster } = Keyring.prototype;
Keyring.prototype.roster = function (...args) {
  faults.rosters++;
  return roster.apply(this, args);
};
const { record } = AuditLog.prototype;
AuditLog.prototype.record = function (entries) {
  if (faults.audit === "down") throw Object.assign(new Error("The log is down."), { retryable: true });
  if (faults.audit === "no outcomes" && entries[0].outcome !== "unknown") return new Promise(() => {});
  return record.call(this, entries);
};

const routes = {
  "/test/faults": (change) => Object.assign(faults, change),
  "/test/place": redeploy,
  "/test/origins": redeploy,
};

export default {
  ...worker,
  async fetch(request, env, ctx) {
    const { pathname } = new URL(request.url);
    if (routes[pathname]) return Response.json(routes[pathname](await request.json()) ?? null);
    if (request.headers.has("x-https"))
      return app.fetch(new Request(request.url.replace("http", "https"), request), env, ctx);
    if (pathname === "/page") return new Response("<title>Page</title>", { headers: { "content-type": "text/html" } });
    return (pathname.startsWith("/test/") ? worker : app).fetch(request, env, ctx);
  },
};
