import { localhostAllowedHostnames } from "@modelcontextprotocol/server";

/** Only browsers send `Origin`, and the specification asks for a 403 when it is not one of ours. */
export function refuseOrigin(request: Request): Response | undefined {
  const origin = request.headers.get("origin");
  const url = new URL(request.url);
  // Over plain HTTP, a page that has pointed its own name at this server would pass for the app itself.
  const isOwn =
    origin === url.origin && (url.protocol === "https:" || localhostAllowedHostnames().includes(url.hostname));
  if (origin === null || isOwn) return undefined;
  const message = "Pages of this origin may not use the MCP server.";
  return Response.json({ jsonrpc: "2.0", error: { code: -32000, message }, id: null }, { status: 403 });
}
