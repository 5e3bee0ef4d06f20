// The Worker that `stint replay-check` runs. It is bundled ahead of the app's main module, and answers in its place.
import { checkRun, type RecordedRun } from "./check.ts";
import { seal } from "./seal.ts";

seal();

export default {
  fetch: async (request: Request): Promise<Response> =>
    Response.json(await checkRun((await request.json()) as RecordedRun)),
};
