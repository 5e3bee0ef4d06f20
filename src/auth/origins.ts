import type { MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import { quote, StintError } from "../engine/stint-error.ts";
import { access } from "./settings.ts";

export function isUpgrade(request: Request): boolean {
  return request.headers.get("upgrade")?.toLowerCase() === "websocket";
}

/** Whether a browser sent this for a page that is neither the app's own nor listed. No page can forge these headers. */
export function isForeign({ headers, url }: Request, method: string): boolean {
  const [origin, site] = [headers.get("origin"), headers.get("sec-fetch-site")];
  if (site === "same-origin") return false;
  // With no Origin, it is a program, or a link from another site, which cannot read the answer.
  if (origin === null) return site !== null && site !== "none" && method !== "GET" && method !== "HEAD";
  return ![new URL(url).origin, access().publicOrigin].includes(origin) && !isListed(origin);
}

export function foreignOrigin({ headers }: Request): StintError {
  const origin = quote(headers.get("origin") ?? "another site");
  return new StintError(
    "forbidden",
    `A page at ${origin} may not call this app. If it is yours, add it to allowedOrigins.`,
  );
}

/** CORS does not cover WebSockets. */
export function checkUpgradeOrigin(request: Request): void {
  const restricted = access().allowedOrigins?.includes("*") === false;
  if (restricted && isUpgrade(request) && isForeign(request, request.method)) throw foreignOrigin(request);
}

function isListed(origin: string): boolean {
  return origin !== "*" && (access().allowedOrigins?.includes(origin) ?? false);
}

const shared = {
  maxAge: 7200,
  exposeHeaders: [
    "x-vercel-ai-ui-message-stream",
    "mcp-session-id",
    "mcp-protocol-version",
    "www-authenticate",
    "retry-after",
  ],
};
const withCookies = cors({ ...shared, origin: (origin) => origin, credentials: true });
const withoutCookies = cors(shared);

export const allowOrigins: MiddlewareHandler = (c, next) => {
  const origin = c.req.header("origin");
  if (origin === undefined || isUpgrade(c.req.raw)) return next();
  if (isListed(origin)) return withCookies(c, next);
  return access().allowedOrigins?.includes("*") ? withoutCookies(c, next) : next();
};
