import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { audited } from "../audit/record.ts";
import { type Authenticated, holderOfKey } from "../auth/authenticate.ts";
import { foreignOrigin, isForeign } from "../auth/origins.ts";
import type { Principal } from "../auth/principal.ts";
import { callerResource, describeCaller } from "../auth/routes.ts";
import { sign, verify } from "../auth/secret.ts";
import {
  DeadLink,
  endSession,
  readCookie,
  readLink,
  sessionOf,
  signLink,
  startSession,
  writeCookie,
} from "../auth/sessions.ts";
import { access } from "../auth/settings.ts";
import { type Identified, noRole, principalOf, type Sso } from "../auth/sso/port.ts";
import { StintError } from "../engine/stint-error.ts";
import { clock, iso } from "../platform/clock.ts";
import { jsonBody, refusals, responds } from "../platform/http.ts";
import { settings } from "../tasks/settings.ts";

const LOGIN_LIFE_MS = 15 * 60_000;

/** A browser takes "//host" and "/\host" for other sites, and drops tabs and line breaks before it looks. */
const nextPath = z
  .string()
  .trim()
  .max(1500)
  .refine((path) => /^\/(?![/\\])\P{C}*$/u.test(path), 'Expected a path on this site, such as "/dashboard"')
  .overwrite((path) => path.toWellFormed().replace(/[^\0-~]+/gu, encodeURI))
  .optional()
  .describe("Where to go once signed in. By default, the dashboard");
const redirects = { 302: { description: "On to the next page" }, ...refusals };

const home = () => `${settings.basePath}/dashboard`;

function urlOf(c: Context, path: string): string {
  return `${settings.publicUrl ?? new URL(c.req.url).origin}${settings.basePath}/v1/auth/${path}`;
}

/** A page of the dashboard that says what is wrong with a link. It is the link's own page, if that is one of them. */
function explaining({ problem }: DeadLink, next: string): string {
  const url = new URL(next, "https://stint.invalid");
  const page = `${url.pathname}/`.startsWith(`${home()}/`) ? url : new URL(home(), url);
  page.searchParams.set("deadLink", problem);
  return page.pathname + page.search;
}

function setCookie(c: Context, cookie: string): void {
  c.header("set-cookie", cookie, { append: true });
  c.header("cache-control", "no-store");
}

async function signIn(c: Context, principal: Principal, method: string, link?: string): Promise<void> {
  const change = { action: "session.start", details: { method } };
  setCookie(c, await audited(principal, change, () => startSession(c.req.raw, principal, link)));
}

async function signInPerson(c: Context, sso: Sso, person: Identified): Promise<void> {
  const principal = principalOf(sso, person);
  if (!principal) throw noRole(person);
  await signIn(c, principal, "sso");
}

/** Another site must not sign a browser in as someone else, or out. */
function requireOwnPage({ req }: Context): void {
  if (isForeign(req.raw, req.method)) throw foreignOrigin(req.raw);
}

function requireSso(): Sso {
  if (access.sso) return access.sso;
  throw new StintError("not_found", "This app has no single sign-on. Sign in with a key, or give createApp an `sso`.");
}

export function addSessionRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/auth/session",
      summary: "Sign a browser in with a key",
      request: { body: jsonBody(z.strictObject({ key: z.string().trim().min(1).max(1000) })) },
      responses: responds("The cookie is set", callerResource),
    }),
    async (c) => {
      requireOwnPage(c);
      const principal = await holderOfKey(c.req.valid("json").key);
      if (!principal)
        throw new StintError("unauthorized", "That is neither this app's secret key nor one of its API keys.");
      await signIn(c, principal, "key");
      return c.json(describeCaller(principal), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/auth/session",
      summary: "Sign a browser out",
      responses: responds("The session has ended", z.object({ signedOut: z.literal(true) })),
    }),
    async (c) => {
      requireOwnPage(c);
      setCookie(c, await endSession(c.req.raw));
      return c.json({ signedOut: true as const }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/auth/links",
      summary: "Make a link that signs one browser in as the caller, within 15 minutes",
      request: { body: jsonBody(z.strictObject({ next: nextPath })) },
      responses: responds("The link", z.object({ url: z.string(), expiresAt: z.string() })),
    }),
    async (c) => {
      const { code, expiresAt } = await signLink(c.var.principal, c.req.valid("json").next ?? home());
      return c.json({ url: urlOf(c, `link?code=${code}`), expiresAt: iso(expiresAt) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/auth/link",
      summary: "Follow a sign-in link",
      request: { query: z.object({ code: z.string().max(8000) }) },
      responses: redirects,
    }),
    async (c) => {
      let next = home();
      try {
        const link = await readLink(c.req.valid("query").code);
        next = link.next;
        if (c.req.raw.method !== "HEAD") await signIn(c, link.principal, "link", link.id);
      } catch (error) {
        if (!(error instanceof DeadLink)) throw error;
        if (settings.hasDashboard && c.req.header("accept")?.includes("text/html"))
          return c.redirect(explaining(error, next));
        // Someone who clicks the link again is already in.
        if (!(await sessionOf(c.req.raw))) throw error;
      }
      return c.redirect(next);
    },
  );
}

export function addSsoRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/auth/methods",
      summary: "Say how people can sign in",
      responses: responds("A key always works", z.object({ sso: z.boolean() })),
    }),
    (c) => c.json({ sso: access.sso !== undefined }, 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/auth/login",
      summary: "Begin single sign-on",
      request: { query: z.object({ next: nextPath }) },
      responses: redirects,
    }),
    async (c) => {
      const [sso, next] = [requireSso(), c.req.valid("query").next ?? home()];
      const person = await sso.identify?.(c.req.raw);
      if (person) {
        await signInPerson(c, sso, person);
        return c.redirect(next);
      }
      if (!sso.begin) {
        const message = `This request did not come through Cloudflare Access. Have an Access application cover ${urlOf(c, "login")}.`;
        throw new StintError("unauthorized", message);
      }
      const { url, memo } = await sso.begin(urlOf(c, "callback"));
      const expiresAt = clock.now() + LOGIN_LIFE_MS;
      setCookie(
        c,
        writeCookie(c.req.raw, "stint_login", await sign("stint:login", { memo, next }, expiresAt), expiresAt),
      );
      return c.redirect(url);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/auth/callback",
      summary: "Where an OpenID Connect provider sends the browser back",
      responses: redirects,
    }),
    async (c) => {
      const [sso, cookie] = [requireSso(), readCookie(c.req.raw, "stint_login")];
      const login = await verify<{ memo: Record<string, string>; next: string }>("stint:login", cookie);
      if (typeof login === "string" || !sso.finish) {
        const message = `This sign-in took over 15 minutes, or began in another browser. Start again at ${urlOf(c, "login")}.`;
        throw new StintError("unauthorized", message);
      }
      await signInPerson(c, sso, await sso.finish(c.req.raw, urlOf(c, "callback"), login.memo));
      setCookie(c, writeCookie(c.req.raw, "stint_login"));
      return c.redirect(login.next);
    },
  );
}
