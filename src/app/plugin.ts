import type { OpenAPIHono } from "@hono/zod-openapi";
import { type Authenticated, onBehalfOf } from "../auth/authenticate.ts";
import { allowOrigins } from "../auth/origins.ts";
import { StintError } from "../engine/stint-error.ts";

/** From `dashboard()` or `mcp()`. Its members are Stint's own, and may change. */
export interface Plugin {
  /** It answers this path and everything beneath it, after the app's `basePath`. */
  readonly path: `/${string}`;
  fetch(request: Request, host: PluginHost): Response | Promise<Response>;
}

export interface PluginHost {
  basePath: string;
  /**
   * The HTTP API, without the network, as the plugin's caller: their credentials need not be copied. A plugin has no
   * other way in, so it can do only what its caller may.
   */
  api(request: Request): Promise<Response>;
}

export function mountPlugins(api: OpenAPIHono<Authenticated>, plugins: Plugin[], basePath: string): void {
  for (const plugin of plugins) {
    if (typeof plugin?.path !== "string" || typeof plugin.fetch !== "function") {
      throw new StintError("invalid_definition", "That is not a plugin. Call each one: plugins: [dashboard(), mcp()].");
    }
    api.all(`${plugin.path}/*`, allowOrigins, (c) =>
      plugin.fetch(c.req.raw, {
        basePath,
        api: async (request) => api.fetch(onBehalfOf(c.req.raw, request), c.env, c.executionCtx),
      }),
    );
  }
}
