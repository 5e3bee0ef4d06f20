import { build } from "esbuild";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import Provider from "oidc-provider";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { findChromium } from "../harness/chromium.ts";
import { ACCESS_WORKER } from "../harness/setup.ts";
import { textOf } from "../harness/stock-client.ts";
import { base64, callersOf, listen, loginOf } from "./callers.ts";

const executablePath = findChromium();
const CLIENT = { clientId: "stint", clientSecret: "client-secret-0123456789" };
const ACCOUNTS = {
  admin: { email: "admin@example.com", email_verified: true },
  support: { email: "support@example.org", email_verified: true, groups: ["everyone", "support"] },
  outsider: { email: "outsider@example.org", email_verified: true },
  unverified: { email: "admin@example.com", email_verified: false },
};
const FORM = '<form method="post"><input name="login"><button>Sign in</button></form>';
const SCRIPT = `import "./test/client/hooks.fixture.tsx"; import { createClient } from "./src/client/index.ts";
  window.createClient = createClient;`;

describe.skipIf(!executablePath)("in Chromium", () => {
  let browser, content, issuer, listed, unlisted, privateKey;
  /** Changes the ID token on its way from the provider. */
  let tamper;

  beforeAll(async () => {
    const blank = (_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<title>Page</title>");
    [issuer, listed, unlisted] = [await listen(), await listen(blank), await listen(blank)];
    // Another host, so that the browser comes back from another site, as it would in production.
    issuer.url = issuer.url.replace("127.0.0.1", "localhost");
  });
  const app = sharedApp(() => ({
    script: ACCESS_WORKER,
    bindings: { OIDC: { issuer: issuer.url, ...CLIENT, scopes: ["email", "groups"] }, ORIGINS: [listed.url] },
  }));
  const { newKey, ask } = callersOf(app);

  beforeAll(async () => {
    ({ privateKey } = await generateKeyPair("RS256", { extractable: true }));
    const provider = new Provider(issuer.url, {
      clients: [
        {
          client_id: CLIENT.clientId,
          client_secret: CLIENT.clientSecret,
          redirect_uris: [`${app.url}/v1/auth/callback`],
        },
      ],
      jwks: { keys: [{ ...(await exportJWK(privateKey)), kid: "current" }] },
      claims: { email: ["email", "email_verified"], groups: ["groups"] },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
    });
    // Its own sign-in page loads a font from the internet.
    provider.use(async (ctx, next) => {
      if (!ctx.path.startsWith("/interaction/")) {
        await next();
        if (ctx.path === "/token" && tamper) ctx.body.id_token = await tamper(ctx.body.id_token.split(".")[1]);
        return;
      }
      if (ctx.method === "GET") return Object.assign(ctx, { body: FORM });
      const accountId = new URLSearchParams((await ctx.req.toArray()).join("")).get("login");
      const grant = new provider.Grant({ accountId, clientId: CLIENT.clientId });
      grant.addOIDCScope("openid email groups");
      const result = accountId
        ? { login: { accountId }, consent: { grantId: await grant.save() } }
        : { error: "access_denied" };
      ctx.status = 303;
      ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
    });
    issuer.server.on("request", provider.callback());
    browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
    const options = {
      bundle: true,
      write: false,
      jsx: "automatic",
      define: { "process.env.NODE_ENV": '"production"' },
    };
    content = (await build({ stdin: { contents: SCRIPT, resolveDir: "." }, ...options })).outputFiles[0].text;
  });
  afterAll(async () => {
    await browser.close();
    for (const server of [issuer, listed, unlisted]) server.stop();
  });

  async function open() {
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    const state = () => page.evaluate(() => JSON.parse(window.renders.at(-1)));
    return {
      page,
      state,
      load: async (origin) => {
        await page.goto(`${origin}/page`);
        await page.addScriptTag({ content });
      },
      /** A client with no token. */
      call: (path, ...args) =>
        page.evaluate(
          ([baseUrl, [group, method], args]) =>
            window
              .createClient({ baseUrl })
              [group][method](...args)
              .catch(({ code }) => code),
          [app.url, path.split("."), args],
        ),
      async chats(replies) {
        const { id } = await app.chat(replies);
        await page.evaluate((options) => window.show("useStintChat", options), {
          baseUrl: app.url,
          agent: "support",
          chatId: id,
        });
        await page.evaluate(() => window.current.sendMessage({ text: "Hi" }));
        await expect.poll(async () => (await state()).messages.map(textOf)).toEqual(["Hi", ...replies]);
        return app.get(`/v1/chats/${id}`);
      },
      /** Resolves to the text of the page that it ends on. */
      async signIn(login) {
        await page.context().clearCookies();
        await page.goto(`${app.url}/v1/auth/login?next=/v1/auth/me`);
        await page.fill("input", login);
        await Promise.all([page.waitForURL(`${app.url}/**`), page.click("button")]);
        return JSON.parse(await page.textContent("pre"));
      },
    };
  }

  test("a person signs in through the provider, chats on the cookie alone, and signs out", async () => {
    const { page, signIn, load, call, chats, state } = await open();
    expect(await signIn("support")).toMatchObject({ kind: "person", name: "support@example.org", role: "approver" });
    expect(await signIn("admin")).toMatchObject({ name: "admin@example.com", role: "admin" });
    await load(app.url);
    expect(await page.evaluate(() => document.cookie)).toBe("");
    expect(await call("auth.methods")).toEqual({ sso: true });
    expect(await chats(["Hello."])).toMatchObject({ owner: "sso:admin@example.com" });
    expect((await call("audit.list", { actor: "admin@example.com" })).data).toMatchObject([
      { action: "session.start" },
    ]);

    await call("auth.signOut");
    expect(await call("auth.me")).toBe("unauthorized");
    await expect.poll(async () => (await state()).error?.code).toBe("unauthorized");
  });

  test("someone with no role, an unverified address, or a bad ID token is told why, and gets no session", async () => {
    const { page, signIn } = await open();
    const refusal = async (login) => {
      const { error } = await signIn(login);
      expect((await page.context().cookies()).map(({ name }) => name)).not.toContain("stint_session");
      return error.message;
    };
    expect(await refusal("outsider")).toMatch('"outsider@example.org", who has no role');
    expect(await refusal("unverified")).toMatch("no verified email address");
    expect(await refusal("")).toMatch("access_denied");
    expect((await ask({}, "GET", "/v1/auth/callback?code=x&state=y")).body.error.message).toMatch("another browser");

    const signed =
      (change, key = privateKey) =>
      (claims) =>
        new SignJWT({ ...JSON.parse(Buffer.from(claims, "base64url")), ...change })
          .setProtectedHeader({ alg: "RS256", kid: "current" })
          .sign(key);
    onTestFinished(() => {
      tamper = undefined;
    });
    for (const [change, cause] of [
      [signed({ exp: 1e9 }), "exp"],
      [signed({ aud: "another" }), "aud"],
      [signed({ nonce: "another" }), "nonce"],
      [signed({}, (await generateKeyPair("RS256")).privateKey), "signature"],
      [(claims) => `${base64({ alg: "none" })}.${claims}.`, "alg"],
    ]) {
      tamper = change;
      expect(await refusal("admin")).toMatch(cause);
    }
  });

  test("a listed origin works on cookies, a session's or the app's own, and another cannot borrow them", async () => {
    const { page, load, call, chats } = await open();
    const { key, actor } = await newKey("operator");
    await load(listed.url);
    await call("auth.signIn", key);
    expect(await chats(["Hello."])).toMatchObject({ owner: actor });

    // The same site, so the browser does send the cookie.
    const run = await app.script([["approval", {}]]);
    await load(unlisted.url);
    expect(await call("auth.signIn", key)).toBe("network_error");
    const socket = await page.evaluate(async (url) => {
      await fetch(`${url}/cancel`, { method: "POST", mode: "no-cors", credentials: "include" }).catch(() => {});
      const socket = new WebSocket(`${url.replace("http", "ws")}/ws`);
      return new Promise((resolve) =>
        Object.assign(socket, { onopen: () => resolve("open"), onerror: () => resolve("refused") }),
      );
    }, app.url + run.path);
    expect([socket, (await run.until("WAITING")).status]).toEqual(["refused", "WAITING"]);

    await page.context().clearCookies();
    await load(listed.url);
    const scopes = { read: { agents: ["support"] }, write: { agents: ["support"] } };
    const [name, value] = loginOf({ subject: "alice", scopes }).split("=");
    await page.context().addCookies([{ name, value, url: app.url }]);
    expect(await chats(["Welcome."])).toMatchObject({ owner: "alice" });
  });
});
