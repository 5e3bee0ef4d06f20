import { once } from "node:events";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { SECRET } from "../harness/app.ts";

export const bearer = (token) => ({ authorization: `Bearer ${token}` });
export const base64 = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
/** The login of `worker.ts`. */
export const loginOf = (user) => `login=${encodeURIComponent(JSON.stringify(user))}`;
export const cookieIn = (response) => ({ cookie: response.headers.getSetCookie()[0].split(";")[0] });

/** A server on a port of its own. */
export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const stop = () => server.close().closeAllConnections();
  return { server, url: `http://127.0.0.1:${server.address().port}`, stop };
}

/** Publishes a key and signs tokens, as Cloudflare's documentation says that Access does. */
export async function startAccess() {
  const { publicKey, privateKey } = await generateKeyPair("RS256");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "current", alg: "RS256", use: "sig" }];
  const { url, stop } = await listen(({ url }, response) =>
    response.writeHead(url === "/cdn-cgi/access/certs" ? 200 : 404).end(JSON.stringify({ keys })),
  );
  const claims = { iss: url, aud: ["tag"], type: "app", sub: "id", exp: 4e9 };
  const vouch = async (more, key = privateKey) => ({
    "cf-access-jwt-assertion": await new SignJWT({ ...claims, ...more })
      .setProtectedHeader({ alg: "RS256", kid: "current" })
      .sign(key),
  });
  return { options: { team: url, audience: "tag" }, claims, vouch, stop };
}

/** Ways to call the app as someone. Someone is the headers that they send. */
export function callersOf(app) {
  const send = (headers, method, path, body) =>
    fetch(new URL(path, app.url), {
      method,
      redirect: "manual",
      headers: { "content-type": "application/json", connection: "close", ...headers },
      body: body && JSON.stringify(body),
    });
  const ask = (headers, method, path, body) => app.request(method, path, { token: null, headers, body });
  return {
    root: bearer(SECRET),
    send,
    ask,
    status: async (...request) => (await ask(...request)).status,
    me: async (headers) => (await ask(headers, "GET", "/v1/auth/me")).body,
    signIn: async (key) => cookieIn(await send({}, "POST", "/v1/auth/session", { key })),
    async newKey(role, options) {
      const key = await app.post("/v1/keys", { name: crypto.randomUUID(), role, ...options });
      return { ...key, as: bearer(key.key), actor: `key:${key.name}` };
    },
  };
}
