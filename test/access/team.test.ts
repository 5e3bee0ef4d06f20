import { generateKeyPair } from "jose";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SECRET, sharedApp } from "../harness/app.ts";
import { ACCESS_WORKER } from "../harness/setup.ts";
import { rawSocket } from "../harness/socket.ts";
import { userMessage } from "../harness/stock-client.ts";
import { callTool } from "../harness/world.ts";
import { base64, bearer, callersOf, cookieIn, loginOf, startAccess } from "./callers.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const [OURS, THEIRS] = ["https://app.example.com", "https://elsewhere.example"];
const ROLES = ["viewer", "approver", "operator", "admin"];

let access;
beforeAll(async () => {
  access = await startAccess();
});
afterAll(() => access.stop());
const app = sharedApp(() => ({
  script: ACCESS_WORKER,
  bindings: { ACCESS: access.options, ORIGINS: [" HTTPS://App.example.com/ "] },
}));
const { root, send, ask, status, me, signIn, newKey } = callersOf(app);
const hello = () => ({ messages: [userMessage("Hi")] });
const auditOf = async (query) => (await app.get(`/v1/audit?${new URLSearchParams(query)}`)).data;
/** As another isolate would do it: this one's cache is not told. */
const revokeElsewhere = ({ id }) => app.probe("settings:keys", "call", "revoke", [id]);

/** A chat that waits for an approval, and the frame that would give it. */
async function waitingChat(tool = "wire") {
  const chat = await app.chat([[callTool(tool)], ["Done."], ["Again."]]);
  await chat.send(hello());
  const [{ id }] = (await chat.until("waiting")).pendingApprovals;
  const reply = (await chat.messages()).at(-1);
  const parts = reply.parts.map((part) =>
    part.approval ? { ...part, state: "approval-responded", approval: { id, approved: true } } : part,
  );
  return { chat, id, path: `${chat.path}/approvals/${id}`, frame: { type: "send", messages: [{ ...reply, parts }] } };
}

describe("the table", () => {
  /** What the manual promises, said without the table. */
  function needed(route) {
    if (
      / \/v1\/(keys|audit|erasures)|\/journal$|^(?!GET).* \/v1\/alerts|^DELETE \/v1\/(chats|runs)\/{\w+}$/.test(route)
    )
      return "admin";
    if (/^GET|\/(query|preview|links)$/.test(route)) return "viewer";
    return route.includes("/approvals/") ? "approver" : "operator";
  }
  const BODIES = {
    "POST /v1/agents/{agent}/chat": { id: "x", ...hello() },
    "POST /v1/chats/{chatId}/approvals/{id}": { approved: true },
    "POST /v1/runs/{id}/approvals/{approvalId}": { approved: true },
    "POST /v1/chats/{chatId}/actions": { type: "undo" },
    "PUT /v1/chats/{chatId}/messages/{messageId}/feedback": { rating: "up" },
    "POST /v1/tasks/{task}/batch": { items: [] },
  };

  test("has every route, and each answers every kind of credential as its role says", async () => {
    const operations = Object.entries((await app.get("/v1/openapi.json")).paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
    );
    expect([...operations.map(([route]) => route), "GET /v1/openapi.json"].sort()).toEqual(
      (await me(root)).routes.sort(),
    );
    const open = operations.filter(([, { security }]) => security?.length === 0).map(([route]) => route);
    expect(open.sort().map((route) => route.replace("/v1/", ""))).toEqual([
      "DELETE auth/session",
      "GET auth/callback",
      "GET auth/link",
      "GET auth/login",
      "GET auth/methods",
      "POST auth/session",
      "POST waitpoints/{id}/callback/{secret}",
    ]);

    const others = { chats: ["other"], runs: ["other"], tasks: ["other"] };
    const scopes = { read: others, write: others };
    const token = await app.token(scopes, { subject: "alice" });
    const [header, claims, signature] = token.split(".");
    const altered = base64({ ...JSON.parse(Buffer.from(claims, "base64url")), sub: "other" });
    const [expired, revoked] = [await app.token(scopes, { expiresIn: "1s" }), await newKey("admin")];
    await ask(root, "DELETE", `/v1/keys/${revoked.id}`);
    await app.advance(2000);
    const keys = await Promise.all(ROLES.map((role) => newKey(role)));
    const callers = [
      ["admin", root],
      ...keys.map(({ role, as }) => [role, as]),
      ["viewer", await signIn(keys[0].key)],
      ["approver", await access.vouch({ email: "a@example.org", custom: { groups: ["support"] } })],
      ["operator", { cookie: loginOf({ subject: "staff", role: "operator" }) }],
      [null, bearer(token)],
      [null, { cookie: loginOf({ subject: "alice", scopes }) }],
    ];
    const invalid = [
      `${SECRET}x`,
      `${header}.${altered}.${signature}`,
      `${base64({ alg: "none" })}.${claims}.`,
      expired,
    ];
    const offered = await Promise.all(callers.map(([, headers]) => me(headers)));
    expect(offered.map(({ role }) => role)).toEqual(callers.map(([role]) => role));

    const guarded = operations.filter(([route]) => !open.includes(route));
    const requestOf = (route) => {
      const [method, template] = route.split(" ");
      const path = template.replace("{agent}", "support").replace(/{\w+}/g, "x");
      return [method, path, /^P/.test(method) ? (BODIES[route] ?? {}) : undefined];
    };
    for (const [route, operation] of guarded) {
      const role = needed(route);
      expect(operation["x-stint-access"].role, route).toBe(role);
      const refusing = [{}, ...invalid.map(bearer)].map(async (headers) =>
        expect(await status(headers, ...requestOf(route)), route).toBe(401),
      );
      const judging = callers.map(async ([held, headers], index) => {
        const allowed = ROLES.indexOf(held) >= ROLES.indexOf(role) || route === "GET /v1/auth/me";
        const got = await status(headers, ...requestOf(route));
        expect(got, `${route} as caller ${index}`).toSatisfy(() =>
          allowed ? ![401, 403, 500].includes(got) : got === 403,
        );
        if (held) expect(offered[index].routes.includes(route), route).toBe(allowed);
      });
      await Promise.all([...refusing, ...judging]);
    }
    const withRevoked = await Promise.all(guarded.map(([route]) => status(revoked.as, ...requestOf(route))));
    expect(new Set(withRevoked)).toEqual(new Set([401]));
  });

  test("keeps erasure from an operator by way of a deadline too", async () => {
    const [{ id }, { as }] = [await app.post("/v1/chats", { agent: "support" }), await newKey("operator")];
    expect(await status(as, "PATCH", `/v1/chats/${id}`, { title: "New" })).toBe(200);
    expect(await status(as, "PATCH", `/v1/chats/${id}`, { expiresAt: "2099-01-01T00:00:00Z" })).toBe(403);
  });
});

describe("a key", () => {
  test("is shown once, stored hashed, and refused a name or role that makes no sense", async () => {
    const { key, ...made } = await app.post("/v1/keys", { name: " Deploys ", role: " Operator" });
    expect(made).toMatchObject({ name: "Deploys", role: "operator", createdBy: "operator", hint: key.slice(-4) });
    expect((await app.call("keys.list", { limit: 1 })).data).toEqual([made]);
    const stored = [await app.probe("settings:keys", "sql", "SELECT * FROM keys"), await auditOf({ action: "key" })];
    expect(JSON.stringify(stored)).not.toContain(key.slice(10, 40));
    expect(await me(bearer(key))).toMatchObject({ kind: "key", name: "Deploys", actor: "key:Deploys" });

    for (const [body, message] of [
      [{ name: "deploys", role: "viewer" }, "already a key named"],
      [{ name: " ", role: "viewer" }, "name"],
      [{ name: "a\u001b[2Jb", role: "viewer" }, "visible text"],
      [{ name: "x", role: "owner" }, '"viewer"'],
      [{ name: "x", role: "viewer", expiresIn: "soon" }, "duration"],
    ]) {
      expect((await ask(root, "POST", "/v1/keys", body)).body.error.message).toContain(message);
    }
    await expect(rawSocket(app, { id: "c", token: key })).rejects.toThrow();
    const mistaken = [await ask(root, "DELETE", `/v1/keys/${key}`), await auditOf({ action: "key.revoke" })];
    expect(mistaken[0].status).toBe(404);
    expect(JSON.stringify(mistaken)).not.toContain(key);
  });

  test("gives nothing that outlasts it, and no token that passes for one of the team", async () => {
    const { as, expiresAt } = await newKey("admin", { expiresIn: "10m" });
    const child = (await ask(as, "POST", "/v1/keys", { name: "child", role: "admin" })).body;
    const { token } = (await ask(as, "POST", "/v1/auth/tokens", { scopes: {} })).body;
    expect(child.expiresAt).toBe(expiresAt);
    expect(await status(as, "POST", "/v1/auth/tokens", { scopes: {}, expiresIn: "2d" })).toBe(403);
    for (const subject of ["sso:admin@example.com", "Key:child", "operator"])
      expect(await status(as, "POST", "/v1/auth/tokens", { scopes: {}, subject })).toBe(400);

    const holders = [as, bearer(child.key), bearer(token), await signIn(child.key)];
    const statuses = () => Promise.all(holders.map((headers) => status(headers, "GET", "/v1/auth/me")));
    expect(await statuses()).toEqual([200, 200, 200, 200]);
    await app.advance(10 * MINUTE + 1000);
    expect(await statuses()).toEqual([401, 401, 401, 401]);
    expect((await app.get("/v1/keys")).data[0]).toMatchObject({ name: "child", status: "expired" });
  });

  test("that is revoked elsewhere ends within seconds, with its sessions, links, sockets and streams", async () => {
    const [key, other] = [await newKey("operator"), await newKey("viewer")];
    const session = await signIn(key.key);
    const { url } = (await ask(key.as, "POST", "/v1/auth/links", {})).body;
    const chat = await app.chat([["Hello."]]);
    const sockets = await Promise.all(
      [key.as, session, other.as].map((headers) => rawSocket(app, { id: chat.id, headers })),
    );
    expect(await sockets[1].ask({ type: "send", ...hello() })).toMatchObject({ type: "start" });
    expect(await chat.until("idle")).toMatchObject({ owner: key.actor });
    await chat.evict(); // the object still hibernates
    const run = await app.script([["approval", {}]]);
    const events = await send(key.as, "GET", `${run.path}/events`);

    await revokeElsewhere(key);
    await app.advance(5001);
    expect([await status(key.as, "GET", chat.path), await status(session, "GET", chat.path)]).toEqual([401, 401]);
    expect(await status({}, "GET", url.slice(app.url.length))).toBe(401);
    expect([await sockets[0].closed, await sockets[1].closed]).toEqual([1008, 1008]);
    expect(await events.text()).toContain(run.id);
    expect(await sockets[2].ask({ type: "watch" })).toMatchObject({ type: "snapshot" });
    sockets[2].close();
    await expect.poll(() => app.probe(chat.address, "sockets")).toBe(0);
  });

  test("is checked from a cache, in which unknown keys share their look-ups", async () => {
    const { as } = await newKey("viewer");
    await app.post("/test/freeze", { frozen: true });
    await app.post("/test/faults", { rosters: 0 });
    for (let count = 0; count < 5; count++) await me(as);
    expect((await app.post("/test/faults", {})).rosters).toBe(1);
    await app.post("/test/freeze", { frozen: true, plus: 1 });
    const unknown = Array.from({ length: 30 }, (_, index) => status(bearer(`stint_key_${index}`), "GET", "/v1/runs"));
    expect(new Set(await Promise.all(unknown))).toEqual(new Set([401]));
    expect((await app.post("/test/faults", {})).rosters).toBeLessThan(10);
    await app.post("/test/freeze", { frozen: false });
  });
});

describe("roles", () => {
  test("a viewer can answer and send nothing, and an approver can only answer, on a socket too", async () => {
    const { chat, id, frame } = await waitingChat();
    const [viewer, approver] = [await newKey("viewer"), await newKey("approver")];
    const [watching, approving] = await Promise.all(
      [viewer, approver].map(({ as }) => rawSocket(app, { id: chat.id, headers: as })),
    );
    const writes = [
      { type: "send", ...hello() },
      { type: "action", action: { type: "undo" } },
    ];
    for (const write of [frame, ...writes]) expect(await watching.ask(write)).toMatchObject({ code: "forbidden" });
    for (const write of writes) expect(await approving.ask(write)).toMatchObject({ code: "forbidden" });
    expect(chat.effects("wire")).toEqual([]);

    expect(await approving.ask(frame)).toMatchObject({ type: "start" });
    await chat.until("idle");
    expect(chat.effects("wire")).toMatchObject([{ auth: { subject: "alice" } }]);
    const operating = await rawSocket(app, { id: chat.id, headers: root });
    expect(await operating.ask({ type: "action", action: await chat.undoing() })).toMatchObject({ type: "result" });
    await expect
      .poll(() => auditOf({ target: chat.id }))
      .toMatchObject([
        { action: "chat.action", actor: "operator", details: { type: "undo" }, outcome: "done" },
        { action: "approval.answer", actor: approver.actor, details: { id, approved: true }, outcome: "done" },
      ]);
    for (const socket of [watching, approving, operating]) socket.close();
  });

  test("approvals and overrides name the real actor, whoever is claimed", async () => {
    const { path } = await waitingChat();
    const person = await access.vouch({ email: "A@example.org", custom: { groups: "support" } });
    const answer = await ask(person, "POST", path, { approved: true, actor: "boss" });
    expect(answer.body.actor).toBe("sso:a@example.org (for boss)");

    const run = await app.script([["approval", { approver: "operator" }]]);
    const [{ id }] = (await run.until("WAITING")).pendingApprovals;
    const approver = await newKey("approver");
    expect((await ask(approver.as, "POST", `${run.path}/approvals/${id}`, { approved: true })).body.actor).toBe(
      approver.actor,
    );

    const { as, actor } = await newKey("operator");
    await ask(as, "PUT", "/v1/prompts/greeting/override", { content: "Private {{name}}", actor: "boss" });
    expect((await app.get("/v1/prompts/greeting/history")).data[0].actor).toBe(`${actor} (for boss)`);
    expect(await auditOf({ actor })).toMatchObject([{ action: "prompt.override", target: "greeting" }]);
    expect(JSON.stringify(await auditOf({ actor }))).not.toContain("Private");
  });
});

describe("a session", () => {
  test("is an HttpOnly cookie without the key, which ends with signing out or after 12 hours", async () => {
    const response = await send({}, "POST", "/v1/auth/session", { key: ` ${SECRET}\r\n` });
    expect(response.headers.get("set-cookie")).toMatch(
      /^stint_session=[^;]+; Max-Age=43200; Path=\/; HttpOnly; SameSite=Lax$/,
    );
    const [first, second] = [cookieIn(response), await signIn(SECRET)];
    expect(atob(first.cookie.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"))).not.toContain(SECRET);
    expect(await me(first)).toMatchObject({ kind: "secret", role: "admin" });

    expect((await send(first, "DELETE", "/v1/auth/session")).headers.get("set-cookie")).toContain("Max-Age=0");
    expect([await status(first, "GET", "/v1/runs"), await status(second, "GET", "/v1/runs")]).toEqual([401, 200]);
    await app.advance(12 * HOUR + 1000);
    expect(await status(second, "GET", "/v1/runs")).toBe(401);
  });

  test("over HTTPS is a cookie that no sibling subdomain can set", async () => {
    const https = { "x-https": "1" };
    const response = await send(https, "POST", "/v1/auth/session", { key: SECRET });
    expect(response.headers.get("set-cookie")).toMatch(/^__Host-stint_session=.*; Secure/);
    const { cookie } = cookieIn(response);
    expect(await status({ ...https, cookie }, "GET", "/v1/runs")).toBe(200);
    expect(await status({ ...https, cookie: cookie.replace("__Host-", "") }, "GET", "/v1/runs")).toBe(401);
  });

  test("cannot be made from anything that was signed for another use, or serve as one", async () => {
    const token = await app.token({});
    const { cookie } = await signIn(SECRET);
    const code = new URL((await app.post("/v1/auth/links", {})).url).searchParams.get("code");
    const session = cookie.split("=")[1];
    const unsigned = `${base64({ alg: "none" })}.${session.split(".")[1]}.`;
    for (const value of [token, code, unsigned, "%"])
      expect(await status({ cookie: `stint_session=${value}` }, "GET", "/v1/auth/me")).toBe(401);
    for (const value of [session, code]) expect(await status(bearer(value), "GET", "/v1/auth/me")).toBe(401);
    for (const value of [session, token]) expect(await status({}, "GET", `/v1/auth/link?code=${value}`)).toBe(401);
    for (const key of [token, "wrong"]) expect(await status({}, "POST", "/v1/auth/session", { key })).toBe(401);
  });

  test("comes from a link once, within 15 minutes, and leads only to this site", async () => {
    const { as, name } = await newKey("viewer");
    const link = async (next) => (await ask(as, "POST", "/v1/auth/links", { next })).body.url;
    const [url, late] = [await link("/dashboard/runs?task=é"), await link()];
    await app.advance(14 * MINUTE);
    expect((await send({}, "HEAD", url)).headers.get("set-cookie")).toBeNull();
    const followed = await send({}, "GET", url);
    expect(followed.headers.get("location")).toBe("/dashboard/runs?task=%C3%A9");
    const session = cookieIn(followed);
    expect(await me(session)).toMatchObject({ name, role: "viewer" });
    expect((await send(session, "GET", url)).status).toBe(302);
    await send(session, "DELETE", "/v1/auth/session");
    expect((await send({}, "GET", url)).status).toBe(401);
    await app.advance(2 * MINUTE);
    expect((await send({}, "GET", late)).status).toBe(401);

    for (const next of [THEIRS, "//elsewhere.example", "/\\elsewhere.example", "/\t/elsewhere.example"]) {
      expect(await status(as, "POST", "/v1/auth/links", { next })).toBe(400);
      expect(await status({}, "GET", `/v1/auth/login?${new URLSearchParams({ next })}`)).toBe(400);
    }
  });
});

describe("the app's own login", () => {
  const scopes = { read: { agents: ["support"] }, write: { agents: ["support"] } };
  const userOf = (subject, more) => ({ cookie: loginOf({ subject, scopes, claims: { plan: "pro" }, ...more }) });

  test("gives a user their own chats, by cookie or by its own bearer token", async () => {
    const chat = await app.chat([[callTool("lookup")], ["Hello."]]);
    const socket = await rawSocket(app, { id: chat.id, headers: userOf("alice") });
    await socket.ask({ type: "send", ...hello() });
    expect(await chat.until("idle")).toMatchObject({ owner: "alice" });
    expect(chat.effects("lookup")).toMatchObject([{ auth: { subject: "alice", claims: { plan: "pro" } } }]);
    const callers = [bearer(userOf("alice").cookie), userOf("bob"), { cookie: "login=broken" }, {}];
    expect(await Promise.all(callers.map((headers) => status(headers, "GET", chat.path)))).toEqual([
      200, 403, 401, 401,
    ]);
    expect((await me(userOf("alice", { scope: {} }))).error.message).toMatch(/authenticate\(\) must return.*"scope"/);
    expect((await me(userOf("key:ci"))).error.message).toContain("for the team");

    await app.advance(HOUR);
    expect(await socket.ask({ type: "resume" })).toMatchObject({ code: "token_expired" });
  });

  test("still works in a browser that is also signed in to the dashboard", async () => {
    const both = { cookie: `${(await signIn((await newKey("viewer")).key)).cookie}; ${userOf("carol").cookie}` };
    const { chat, path } = await waitingChat("coupon");
    expect([await status(both, "GET", chat.path), await status(both, "POST", path, { approved: true })]).toEqual([
      200, 403,
    ]);
    const own = await app.chat([["Hello."]]);
    expect(await status(both, "POST", "/v1/agents/support/chat", { id: own.id, ...hello() })).toBe(200);
    expect(await own.read()).toMatchObject({ owner: "carol" });
  });
});

describe("another origin", () => {
  test("cannot use a browser's cookies, on a route, a socket or a plugin, unless it is listed", async () => {
    const callers = [
      await signIn(SECRET),
      await access.vouch({ email: "admin@example.com" }),
      { cookie: loginOf({ subject: "staff", role: "admin" }) },
    ];
    const relayed = "/relay?method=POST&path=/v1/runs/x/cancel";
    for (const caller of callers) {
      for (const [from, expected] of [
        [{ origin: app.url }, 404],
        [{ origin: OURS, "sec-fetch-site": "same-site" }, 404],
        [{ origin: THEIRS }, 403],
        [{ origin: "null" }, 403],
        [{ "sec-fetch-site": "same-site" }, 403],
      ]) {
        const headers = { ...caller, ...from };
        expect([await status(headers, "POST", "/v1/runs/x/cancel"), await status(headers, "GET", relayed)]).toEqual([
          expected,
          expected,
        ]);
      }
      await expect(rawSocket(app, { id: "c", headers: { ...caller, origin: THEIRS } })).rejects.toThrow();
      (await rawSocket(app, { id: "c", headers: { ...caller, origin: OURS } })).close();
    }
    await expect(rawSocket(app, { ...(await app.chat([])), headers: { origin: THEIRS } })).rejects.toThrow();
    expect(await status({ origin: THEIRS }, "POST", "/v1/auth/session", { key: SECRET })).toBe(403);
    expect(await status({ ...callers[0], origin: THEIRS }, "DELETE", "/v1/auth/session")).toBe(403);
  });

  test('under "*" can use a token, and never cookies', async () => {
    const [chat, session] = [await app.chat([]), await signIn(SECRET)];
    const from = { origin: THEIRS };
    await app.post("/test/origins", { allowedOrigins: ["*"] });
    const { headers } = await send(from, "OPTIONS", "/v1/runs");
    expect(["origin", "credentials"].map((name) => headers.get(`access-control-allow-${name}`))).toEqual(["*", null]);
    (await rawSocket(app, { ...chat, headers: from })).close();
    await expect(rawSocket(app, { id: chat.id, headers: { ...session, ...from } })).rejects.toThrow();
    await app.post("/test/origins", { allowedOrigins: [OURS] });
  });

  test("gets CORS headers only if it is listed, on refusals and plugins too", async () => {
    for (const [method, path] of [
      ["OPTIONS", "/v1/runs"],
      ["GET", "/v1/runs"],
      ["OPTIONS", "/relay"],
      ["GET", "/relay?path=/v1/runs"],
    ]) {
      const [ours, theirs] = await Promise.all([OURS, THEIRS].map((origin) => send({ origin }, method, path)));
      expect(ours.status).toBe(method === "GET" ? 401 : 204);
      expect(Object.fromEntries(ours.headers)).toMatchObject({
        "access-control-allow-origin": OURS,
        "access-control-allow-credentials": "true",
      });
      expect(theirs.headers.get("access-control-allow-origin")).toBeNull();
    }
  });
});

test("a plugin acts as its caller, in the caller's role and name", async () => {
  const [viewer, operator] = [await newKey("viewer"), await newKey("operator")];
  const { id, path } = await app.script([["approval", {}]]);
  const cancel = (headers) => status(headers, "GET", `/relay?method=POST&path=${path}/cancel`);
  expect([
    await cancel({}),
    await cancel(bearer(await app.token({}))),
    await cancel(viewer.as),
    await cancel(operator.as),
  ]).toEqual([401, 403, 403, 200]);
  expect(await auditOf({ target: id })).toMatchObject([
    { action: "run.cancel", actor: operator.actor, keyId: operator.id },
  ]);
});

test("Cloudflare Access signs in whom the rules name, and only with a token that is its own and current", async () => {
  const email = "admin@example.com";
  const login = await send(await access.vouch({ email }), "GET", "/v1/auth/login?next=/page");
  expect(login.headers.get("location")).toBe("/page");
  expect(await me(cookieIn(login))).toMatchObject({ kind: "person", name: email, role: "admin" });
  expect(await me(await access.vouch({ email: "b@EXAMPLE.com" }))).toMatchObject({ role: "viewer" });
  for (const email of ["b@notexample.com", "b@sub.example.com", "b@example.com@example.org"])
    expect((await me(await access.vouch({ email }))).error.message).toContain("has no role here");

  for (const headers of [
    {},
    await access.vouch({ email, exp: 1e9 }),
    await access.vouch({ email, aud: ["another"] }),
    await access.vouch({ email, iss: THEIRS }),
    await access.vouch({ email }, (await generateKeyPair("RS256")).privateKey),
    await access.vouch({ sub: "", common_name: "service.access" }),
    { "cf-access-jwt-assertion": `${base64({ alg: "none" })}.${base64({ ...access.claims, email })}.` },
  ]) {
    expect([await status(headers, "GET", "/v1/runs"), await status(headers, "GET", "/v1/auth/login")]).toEqual([
      401, 401,
    ]);
  }
});

test("a jurisdiction that the runtime lacks is an error, and never ignored", async () => {
  await app.post("/test/place", { jurisdiction: "eu" });
  const refusals = [await ask(root, "GET", "/v1/chats/x"), await ask(root, "GET", "/v1/agents/support/chat/x/stream")];
  await app.post("/test/place", { jurisdiction: "" });
  for (const { body } of refusals) expect(body.error.message).toMatch("Local workerd has none");
  expect(await status(root, "GET", "/v1/chats/x")).toBe(404);
});

describe("the audit log", () => {
  test("has changes and their outcomes, and not reads, messages or triggers", async () => {
    const { as, name } = await newKey("admin");
    const chat = await app.chat([["Hello."]]);
    await ask(as, "POST", "/v1/agents/support/chat", { id: chat.id, ...hello() });
    await ask(as, "POST", "/v1/tasks/echo/trigger", {});
    await ask(as, "GET", chat.path);
    await ask(as, "DELETE", chat.path);
    await ask(as, "DELETE", "/v1/schedules/no%20such");
    const { body } = await ask(as, "POST", "/v1/alerts/destinations", {
      type: "webhook",
      name: "Ops",
      url: `${app.world.url}/private`,
    });
    await ask(as, "DELETE", `/v1/alerts/destinations/${body.id}`);

    const entries = await auditOf({ actor: name.toUpperCase() });
    expect(
      entries.map(({ action, target, outcome, error, details }) => [action, target, outcome, error, details]),
    ).toEqual([
      ["alert.delete", body.id, "done", null, {}],
      ["alert.create", body.id, "done", null, { name: "Ops", type: "webhook" }],
      ["schedule.delete", "no such", "refused", "schedule_not_found", {}],
      ["chat.erase", chat.id, "done", null, {}],
    ]);
    expect((await app.call("audit.list", { actor: name, action: " Alert " })).data).toEqual(entries.slice(0, 2));
  });

  test("misses no change: one that it cannot record is not made, and a crash leaves the outcome unknown", async () => {
    const run = await app.script([["approval", {}]]);
    const { chat, frame } = await waitingChat();
    await app.post("/test/faults", { audit: "down" });
    expect(await status(root, "POST", `${run.path}/cancel`)).toBe(503);
    expect((await run.read()).status).toBe("WAITING");
    // An answer on a socket waits in the chat's outbox.
    await (await rawSocket(app, { id: chat.id, headers: root })).ask(frame);
    await chat.until("idle");
    expect(await auditOf({ target: chat.id })).toEqual([]);

    await app.post("/test/faults", { audit: "no outcomes" });
    ask(root, "POST", `${run.path}/cancel`).catch(() => {});
    await run.until("CANCELED");
    await app.crash();
    expect(await auditOf({ target: run.id })).toMatchObject([{ action: "run.cancel", outcome: "unknown" }]);
    await app.advance(MINUTE, chat.address);
    await expect.poll(() => auditOf({ target: chat.id })).toMatchObject([{ action: "approval.answer" }]);
  });

  test("deletes entries after a year", async () => {
    await app.advance(364 * DAY);
    const { id } = await newKey("viewer");
    expect((await auditOf({})).length).toBeGreaterThan(1);
    await app.advance(3 * DAY, "settings:audit");
    expect(await app.probe("settings:audit", "sql", "SELECT target FROM audit")).toEqual([{ target: id }]);
  });
});

test("after a rotation, all that came from the previous secret key works for as long as it is set", async () => {
  const [next, { as }] = ["next-secret-0123456789abcdef", await newKey("viewer")];
  const person = cookieIn(await send(await access.vouch({ email: "admin@example.com" }), "GET", "/v1/auth/login"));
  const holders = [root, bearer(await app.token({}, { expiresIn: "1d" })), await signIn(SECRET), person, as];
  const callback = (await app.post("/v1/waitpoints", {})).url.slice(app.url.length);
  const issuing = await app.trigger("issue-key", { name: "from a run" });
  await issuing.until("WAITING");
  const statuses = () =>
    Promise.all([...holders.map((headers) => status(headers, "GET", "/v1/auth/me")), status({}, "POST", callback)]);

  await app.crash({ STINT_SECRET_KEY: next, STINT_PREVIOUS_SECRET_KEY: SECRET, ADMINS: [] });
  expect(await statuses()).toEqual([200, 200, 200, 200, 200, 200]);
  expect(await me(person)).toMatchObject({ role: "viewer" }); // this deploy also took them off the list
  await app.advance(HOUR, issuing.address);
  holders.push(bearer(await app.token({}))); // signed with the new one
  const key = [...(await issuing.finished()).output].reverse().join("");
  expect(await me(bearer(key))).toMatchObject({ name: "from a run" });
  await ask(root, "DELETE", `/v1/schedules/${SECRET}`);
  expect(await auditOf({ action: "schedule" })).toMatchObject([{ target: "[redacted]" }]);

  await app.crash({ STINT_SECRET_KEY: next });
  expect(await statuses()).toEqual([401, 401, 401, 401, 200, 200, 401]);
});
