import type { PluginHost } from "../app/plugin.ts";
import { type Client, createClient } from "../client/client.ts";
import { StintClientError } from "../client/error.ts";
import { Http, type Route } from "../client/http.ts";

/** These describe the MCP message. The rest are passed on, since the app's own `authenticate` may read any of them. */
const OF_THE_MESSAGE = /^(accept|content-|mcp-|transfer-encoding|upgrade|idempotency-key|last-event-id)/;

/** The HTTP API, as whoever sent the MCP request. */
export interface Caller {
  client: Client;
  /** For the one route that the client has no method for. */
  http: Http;
  may(route: Route): boolean;
}

/** The caller, or the API's own refusal of them. */
export async function identify(request: Request, host: PluginHost): Promise<Caller | Response> {
  const credentials = [...request.headers].filter(([name]) => !OF_THE_MESSAGE.test(name));
  const options = {
    baseUrl: new URL(request.url).origin + host.basePath,
    token: "replaced below",
    fetch(url: string, init: RequestInit) {
      const headers = new Headers(init.headers);
      headers.delete("authorization");
      for (const [name, value] of credentials) headers.set(name, value);
      return host.api(new Request(url, { ...init, headers }));
    },
  };
  const client = createClient(options);
  try {
    await client.agents.list();
    return { client, http: new Http(options), may: () => true };
  } catch (error) {
    if (!(error instanceof StintClientError)) throw error;
    const { code, message, status } = error;
    const headers = status === 401 ? { "www-authenticate": 'Bearer realm="stint"' } : undefined;
    return Response.json({ error: { code, message } }, { status: status || 503, headers });
  }
}
