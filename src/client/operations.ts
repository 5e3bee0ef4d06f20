import type { Body, CallOptions, Http, OnceOptions, Query } from "./http.ts";
import { pages } from "./pages.ts";

export function schedulesApi(http: Http) {
  return {
    /** With a `deduplicationKey`, it updates the schedule that has that key. */
    create: (body: Body<"POST /v1/schedules">, call?: OnceOptions) =>
      http.once("POST /v1/schedules", [], { ...call, body }),
    /** Checks a cron, and gives its next five times. */
    preview: (query: Query<"GET /v1/schedules/preview">, call?: CallOptions) =>
      http.json("GET /v1/schedules/preview", [], { ...call, query }),
    retrieve: (id: string, call?: CallOptions) => http.json("GET /v1/schedules/{id}", [id], call),
    list: (query: Query<"GET /v1/schedules"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/schedules", [], query, call),
    update: (id: string, body: Body<"PATCH /v1/schedules/{id}">, call?: CallOptions) =>
      http.json("PATCH /v1/schedules/{id}", [id], { ...call, body, repeatable: true }),
    delete: (id: string, call?: CallOptions) => http.json("DELETE /v1/schedules/{id}", [id], call),
    /** Starts an extra run now. */
    run: (id: string, call?: OnceOptions) => http.once("POST /v1/schedules/{id}/run", [id], call),
  };
}

export function queuesApi(http: Http) {
  return {
    list: (call?: CallOptions) => pages(() => http.json("GET /v1/queues", [], call), undefined),
    retrieve: (name: string, call?: CallOptions) => http.json("GET /v1/queues/{name}", [name], call),
    pause: (name: string, call?: CallOptions) =>
      http.json("POST /v1/queues/{name}/pause", [name], { ...call, repeatable: true }),
    resume: (name: string, call?: CallOptions) =>
      http.json("POST /v1/queues/{name}/resume", [name], { ...call, repeatable: true }),
    /** Replaces the limits that it names, until it is given null. */
    override: (name: string, body: Body<"PUT /v1/queues/{name}/override"> | null, call?: CallOptions) =>
      body === null
        ? http.json("DELETE /v1/queues/{name}/override", [name], { ...call, repeatable: true })
        : http.json("PUT /v1/queues/{name}/override", [name], { ...call, body, repeatable: true }),
  };
}

export function waitApi(http: Http) {
  return {
    createToken: (body: Body<"POST /v1/waitpoints"> = {}, call?: OnceOptions) =>
      http.once("POST /v1/waitpoints", [], { ...call, body }),
    /** A token's first value stands. */
    completeToken: (id: string, output?: unknown, call?: CallOptions) =>
      http.json("POST /v1/waitpoints/{id}/complete", [id], { ...call, body: { output }, repeatable: true }),
  };
}
