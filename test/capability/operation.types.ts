// Compiled by `npm run check`, and never run.
import { z } from "zod";
import { inProcess } from "../../src/capability/in-process.ts";
import { httpOperation, operation } from "../../src/capability/operation.ts";

const count = { route: "GET /v1/count", summary: "Count", response: z.number() } as const;
const access = { role: "viewer" } as const;

const retrieve = operation({ ...count, access, handle: () => 1 });
(await inProcess("count", { retrieve }).retrieve()) satisfies number;

// @ts-expect-error: it has no access rule
operation({ ...count, handle: () => 1 });
// @ts-expect-error: nor has this one
httpOperation({ ...count, handle: () => 1 });
// @ts-expect-error: its result does not fit its schema
operation({ ...count, access, handle: () => "one" });
