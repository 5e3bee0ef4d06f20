// Cloudflare reports a server that is down as a response of 520 to 530. The export and alert tests cover their own calls.
import { once } from "node:events";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { env } from "../../runtime/node.js";
import { cloudflareAccess } from "../../src/auth/sso/cloudflare-access.ts";
import { oidc } from "../../src/auth/sso/oidc.ts";
import { createClient } from "../../src/client/index.ts";
import { clock } from "../../src/platform/clock.ts";
import { isOutage } from "../../src/platform/outage.ts";
import { execute } from "../../src/traces/store.ts";

const roles = { admin: { emails: ["dana@example.com"] } };
const { publicKey, privateKey } = await generateKeyPair("RS256");
const sign = (claims) =>
  new SignJWT({ iss: url, aud: "stint", sub: "dana", email: "dana@example.com", email_verified: true, ...claims })
    .setProtectedHeader({ alg: "RS256" })
    .setIssuedAt()
    .setExpirationTime("1h")
    .sign(privateKey);

let url;
/** The statuses that each path gives before it works. */
let outages = {};
const keys = async () => ({ keys: [await exportJWK(publicKey)] });
const routes = {
  "/.well-known/openid-configuration": () => ({
    issuer: url,
    authorization_endpoint: `${url}/authorize`,
    token_endpoint: `${url}/token`,
    jwks_uri: `${url}/keys`,
  }),
  "/token": async () => ({ access_token: "a", token_type: "bearer", id_token: await sign({ nonce: "n" }) }),
  "/keys": keys,
  "/cdn-cgi/access/certs": keys,
  "/v1/health": () => ({ status: "ok" }),
};
const server = createServer(async (request, response) => {
  const status = outages[request.url]?.shift() ?? (routes[request.url] ? 200 : 521);
  if (status !== 200) return response.writeHead(status, { "content-type": "text/plain" }).end(`error code: ${status}`);
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(await routes[request.url]()));
});

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  url = `http://127.0.0.1:${server.address().port}`;
  const { after } = clock;
  vi.spyOn(clock, "after").mockImplementation((ms, callback) => after(ms <= 2000 ? 0 : ms, callback));
});
afterEach(() => {
  outages = {};
});
afterAll(() => server.close().closeAllConnections());

const signIn = () =>
  oidc({ issuer: url, clientId: "stint", roles }).finish(new Request(`${url}/back?code=c&state=s`), `${url}/back`, {
    state: "s",
    nonce: "n",
    verifier: "v".repeat(43),
  });

test("an outage is a gateway's status, or one of Cloudflare's", () => {
  const statuses = Array.from({ length: 500 }, (_, index) => index + 100);
  expect(statuses.filter(isOutage)).toEqual([
    429, 502, 503, 504, 520, 521, 522, 523, 524, 525, 526, 527, 528, 529, 530,
  ]);
});

test("signing in rides out a short outage at each of the provider's endpoints", async () => {
  outages = { "/.well-known/openid-configuration": [530], "/token": [521, 522], "/keys": [520] };
  expect(await signIn()).toMatchObject({ name: "dana@example.com" });
  expect(Object.values(outages).flat()).toEqual([]);
});

test("a longer one is named, and is not taken for a refusal", async () => {
  outages = { "/token": Array(4).fill(521) };
  await expect(signIn()).rejects.toMatchObject({ code: "unavailable", message: expect.stringContaining("521") });
});

test("Cloudflare Access's keys are fetched again", async () => {
  outages = { "/cdn-cgi/access/certs": [522, 530] };
  const request = new Request(url, { headers: { "cf-access-jwt-assertion": await sign() } });
  const access = cloudflareAccess({ team: url, audience: "stint", roles });
  expect(await access.identify(request)).toMatchObject({ name: "dana@example.com" });
});

test("the client tries again, and then says that the app is down", async () => {
  const client = createClient({ baseUrl: url, secretKey: "key" });
  outages = { "/v1/health": [521, 530] };
  expect(await client.traces.health()).toEqual({ status: "ok" });
  outages = { "/v1/health": Array(5).fill(522) };
  await expect(client.traces.health()).rejects.toThrow(/522.*down/);
});

test("a libSQL server's is `unavailable`, which keeps events in their outbox", async () => {
  env.LIBSQL_URL = url;
  await expect(execute([], "write")).rejects.toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("521"),
  });
  delete env.LIBSQL_URL;
});
