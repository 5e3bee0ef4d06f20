import type { Body, CallOptions, Http, OnceOptions, Query } from "./http.ts";

export function authApi(http: Http) {
  return {
    createPublicToken: async (body: Body<"POST /v1/auth/tokens">, call?: CallOptions) =>
      (await http.json("POST /v1/auth/tokens", [], { ...call, body, repeatable: true })).token,
    /** Who this client is, and the routes that it may use. */
    me: (call?: CallOptions) => http.json("GET /v1/auth/me", [], call),
    methods: (call?: CallOptions) => http.json("GET /v1/auth/methods", [], call),
    /** In a browser: swaps a key for a cookie, which a client with no `token` then relies on. */
    signIn: (key: string, call?: CallOptions) => http.json("POST /v1/auth/session", [], { ...call, body: { key } }),
    signOut: (call?: CallOptions) => http.json("DELETE /v1/auth/session", [], { ...call, repeatable: true }),
    /** Where to send a browser for single sign-on. `next` is a path on the app's origin. */
    loginUrl: (next?: string) => http.url("GET /v1/auth/login", [], { next }).href,
    /** A link that signs one browser in as this client, within 15 minutes. */
    createLink: (body: Body<"POST /v1/auth/links"> = {}, call?: CallOptions) =>
      http.json("POST /v1/auth/links", [], { ...call, body, repeatable: true }),
  };
}

export function keysApi(http: Http) {
  return {
    /** `key` is given here, and not again. */
    create: (body: Body<"POST /v1/keys">, call?: OnceOptions) => http.once("POST /v1/keys", [], { ...call, body }),
    list: (query: Query<"GET /v1/keys"> = {}, call?: CallOptions) => http.pages("GET /v1/keys", [], query, call),
    revoke: (id: string, call?: CallOptions) => http.json("DELETE /v1/keys/{id}", [id], { ...call, repeatable: true }),
  };
}

export function auditApi(http: Http) {
  return {
    list: (query: Query<"GET /v1/audit"> = {}, call?: CallOptions) => http.pages("GET /v1/audit", [], query, call),
  };
}
