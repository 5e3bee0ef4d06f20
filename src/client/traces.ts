import type { Body, CallOptions, Http, Query } from "./http.ts";

type Question = Omit<Body<"POST /v1/query">, "format">;

export function tracesApi(http: Http) {
  return {
    query: (body: Question, call?: CallOptions) => http.json("POST /v1/query", [], { ...call, body, repeatable: true }),
    /** `onTruncated` is called if there were more rows than the file has. */
    async csv(body: Question, { onTruncated, ...call }: CallOptions & { onTruncated?(): void } = {}) {
      const response = await http.send("POST /v1/query", [], { ...call, body: { ...body, format: "csv" } });
      if (response.headers.get("stint-truncated") === "true") onTruncated?.();
      return response.text();
    },
    /** What a query can use, for each source. */
    fields: (call?: CallOptions) => http.json("GET /v1/query/fields", [], call),
    /** Newest first. A short page may still have a next one. */
    logs: (query: Query<"GET /v1/logs"> = {}, call?: CallOptions) => http.pages("GET /v1/logs", [], query, call),
    health: (call?: CallOptions) => http.json("GET /v1/health", [], call),
  };
}

export function errorsApi(http: Http) {
  return {
    /** By default, the open ones. */
    list: (query: Query<"GET /v1/errors"> = {}, call?: CallOptions) => http.pages("GET /v1/errors", [], query, call),
    retrieve: (fingerprint: string, call?: CallOptions) =>
      http.json("GET /v1/errors/{fingerprint}", [fingerprint], call),
    failures: (fingerprint: string, query: Query<"GET /v1/errors/{fingerprint}/failures"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/errors/{fingerprint}/failures", [fingerprint], query, call),
    update: (fingerprint: string, body: Body<"PATCH /v1/errors/{fingerprint}">, call?: CallOptions) =>
      http.json("PATCH /v1/errors/{fingerprint}", [fingerprint], { ...call, body, repeatable: true }),
  };
}
