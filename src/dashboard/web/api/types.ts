import type { Routes } from "../../../client/api-types.ts";

export type * from "../../../client/api-types.ts";

export type Route = keyof Routes;
export type RunSummary = Routes["GET /v1/runs"]["response"]["data"][number];
export type ChatSummary = Routes["GET /v1/chats"]["response"]["data"][number];
export type Filters<R extends Route> = Routes[R] extends { query: infer Fields } ? Fields : never;
