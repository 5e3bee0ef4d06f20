import type { Body, CallOptions, Http, Query } from "./http.ts";

export function promptsApi(http: Http) {
  return {
    list: (query: Query<"GET /v1/prompts"> = {}, call?: CallOptions) => http.pages("GET /v1/prompts", [], query, call),
    retrieve: (id: string, call?: CallOptions) => http.json("GET /v1/prompts/{id}", [id], call),
    /** Newest first. */
    versions: (id: string, query: Query<"GET /v1/prompts/{id}/versions"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/prompts/{id}/versions", [id], query, call),
    version: (id: string, version: number, call?: CallOptions) =>
      http.json("GET /v1/prompts/{id}/versions/{version}", [id, String(version)], call),
    /** Who changed what, and why. Newest first. */
    history: (id: string, query: Query<"GET /v1/prompts/{id}/history"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/prompts/{id}/history", [id], query, call),
    /** Calls, tokens, cost, latency and scores, for each version. */
    stats: (id: string, query: Query<"GET /v1/prompts/{id}/stats"> = {}, call?: CallOptions) =>
      http.json("GET /v1/prompts/{id}/stats", [id], { ...call, query }),
    /** Replaces the override. `{ version }` rolls back, and `{ percentage }` alone widens or narrows the one there is. */
    override: (id: string, body: Body<"PUT /v1/prompts/{id}/override">, call?: CallOptions) =>
      http.json("PUT /v1/prompts/{id}/override", [id], { ...call, body, repeatable: true }),
    removeOverride: (id: string, query: Query<"DELETE /v1/prompts/{id}/override"> = {}, call?: CallOptions) =>
      http.json("DELETE /v1/prompts/{id}/override", [id], { ...call, query, repeatable: true }),
    preview: (id: string, body: Body<"POST /v1/prompts/{id}/preview"> = {}, call?: CallOptions) =>
      http.json("POST /v1/prompts/{id}/preview", [id], { ...call, body, repeatable: true }),
  };
}
