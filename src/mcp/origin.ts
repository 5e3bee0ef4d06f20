import { localhostAllowedHostnames } from "@modelcontextprotocol/server";
import { foreignOrigin } from "../auth/origins.ts";
import { access } from "../auth/settings.ts";

/** Only browsers send `Origin`. The specification asks for a 403 when it is not one of ours, whatever the credential. */
export function refuseOrigin(request: Request): Response | undefined {
  const origin = request.headers.get("origin");
  const url = new URL(request.url);
  // Over plain HTTP, a page that has pointed its own name at this server would pass for the app itself.
  const own = url.protocol === "https:" || localhostAllowedHostnames().includes(url.hostname) ? url.origin : undefined;
  const allowed = [own, access().publicOrigin, ...(access().allowedOrigins ?? [])];
  if (origin === null || allowed.includes(origin) || allowed.includes("*")) return undefined;
  const error = { code: -32000, message: foreignOrigin(request).message };
  return Response.json({ jsonrpc: "2.0", error, id: null }, { status: 403 });
}
