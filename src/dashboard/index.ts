import { Buffer } from "node:buffer";
import type { Capability } from "../capability/capability.ts";
import built from "./built.js";

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

const TYPES: Record<string, string> = {
  js: "text/javascript; charset=utf-8",
  css: "text/css; charset=utf-8",
  svg: "image/svg+xml",
  woff2: "font/woff2",
};

/** Serves the dashboard at `/dashboard`. Its files hold no data: the page signs in, and asks the HTTP API. */
export function dashboard(): Capability {
  return {
    name: "dashboard",
    mount: {
      path: "/dashboard",
      fetch({ method, url }, { basePath }) {
        if (method !== "GET" && method !== "HEAD") {
          return new Response("The dashboard only answers GET.", { status: 405, headers: { allow: "GET, HEAD" } });
        }
        const assets = `${basePath}/dashboard/assets/`;
        const { pathname } = new URL(url);
        return pathname.startsWith(assets) ? asset(pathname.slice(assets.length)) : page(basePath, assets);
      },
    },
  };
}

function asset(name: string): Response {
  const packed = Object.hasOwn(built.files, name) && built.files[name];
  if (!packed) {
    const headers = { ...HEADERS, "cache-control": "no-store" };
    return new Response("This deployment has no such file. Reload the dashboard.", { status: 404, headers });
  }
  // Unpacked, since the platform compresses for each client, and an app's middleware may not expect an encoded body.
  const body = new Blob([Buffer.from(packed, "base64")]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(body, {
    headers: {
      ...HEADERS,
      "content-type": TYPES[name.slice(name.lastIndexOf(".") + 1)] as string,
      "cache-control": "public, max-age=31536000, immutable",
    },
  });
}

/** `createApp` allows nothing in a `basePath` that would need escaping. */
function page(basePath: string, assets: string): Response {
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>Stint</title>
<link rel="icon" href="${assets}${built.icon}">
<link rel="stylesheet" href="${assets}${built.style}">
${built.preload.map((name) => `<link rel="modulepreload" href="${assets}${name}">`).join("\n")}
<script type="module" src="${assets}${built.script}"></script>
<div id="root" data-base-path="${basePath}"></div>
<noscript>The dashboard needs JavaScript.</noscript>
</html>`;
  return new Response(html, {
    headers: { ...HEADERS, "content-type": "text/html; charset=utf-8", "cache-control": "no-cache" },
  });
}
