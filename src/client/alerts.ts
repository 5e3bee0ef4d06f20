import type { Body, CallOptions, Http, OnceOptions, Query } from "./http.ts";

export function alertsApi(http: Http) {
  return {
    /** A webhook's `secret` is given here, and not again. */
    create: (body: Body<"POST /v1/alerts/destinations">, call?: OnceOptions) =>
      http.once("POST /v1/alerts/destinations", [], { ...call, body }),
    retrieve: (id: string, call?: CallOptions) => http.json("GET /v1/alerts/destinations/{id}", [id], call),
    list: (query: Query<"GET /v1/alerts/destinations"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/alerts/destinations", [], query, call),
    update: (id: string, body: Body<"PATCH /v1/alerts/destinations/{id}">, call?: CallOptions) =>
      http.json("PATCH /v1/alerts/destinations/{id}", [id], { ...call, body, repeatable: true }),
    delete: (id: string, call?: CallOptions) => http.json("DELETE /v1/alerts/destinations/{id}", [id], call),
    /** Sends one message now, and says whether the destination took it. */
    test: (id: string, call?: OnceOptions) => http.once("POST /v1/alerts/destinations/{id}/test", [id], call),
    /** Gives a webhook a new secret. For a day, messages are signed with the one before it too. */
    rotateSecret: (id: string, call?: OnceOptions) =>
      http.once("POST /v1/alerts/destinations/{id}/rotate-secret", [id], call),
  };
}
