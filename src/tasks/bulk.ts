import { z } from "@hono/zod-openapi";
import { asError } from "../engine/errors.ts";
import { deriveId } from "../engine/ids.ts";
import { step } from "../engine/step.ts";
import { StintError } from "../engine/stint-error.ts";
import { encode } from "../engine/values.ts";
import { mapFew } from "../platform/in-order.ts";
import { NOBODY } from "../platform/owner.ts";
import { listRuns } from "../traces/lists.ts";
import { cancelRun, replayRun, retryRun } from "./control.ts";
import { ownTask } from "./definition.ts";
import { metadata } from "./live.ts";
import { runFilter } from "./resources.ts";
import { handleFor, type RunHandle, startMessage, startNow } from "./starting.ts";

const PAGE = 100;
const MAX_REPORTED = 100;

export const bulkRequest = z.strictObject({
  action: z.enum(["cancel", "retry", "replay"]),
  filter: runFilter
    .extend({ ids: z.array(z.string().max(64)).max(10_000).optional() })
    .refine(
      ({ ids, ...others }) => (ids !== undefined) !== Object.values(others).some((value) => value !== undefined),
      "Give either ids, or at least one of task, status and tag",
    ),
});

type BulkRequest = z.infer<typeof bulkRequest>;

/** A bulk action is itself a run, so it survives crashes, can be followed, and can be cancelled. */
export async function startBulk(request: BulkRequest, runId: string): Promise<RunHandle> {
  const message = startMessage(bulkTask, runId, {}, { auth: NOBODY });
  return handleFor(await startNow({ message, value: encode(request, "The filter") }));
}

export const bulkTask = ownTask("$bulk", async (payload, { ctx }) => {
  const { action, filter } = payload as BulkRequest;
  const apply = {
    cancel: cancelRun,
    retry: (id: string) => retryRun(id, { idempotencyKey: ctx.run.id }),
    replay: (id: string) => replayRun(id, deriveId("run", ctx.run.id, id)),
  }[action];
  const refusalOf = (id: string) =>
    apply(id).then(
      () => [],
      (error) => {
        if (!(error instanceof StintError) || error.code === "unavailable") throw error;
        return [{ id, message: asError(error).message }];
      },
    );

  const summary = { matched: 0, refused: 0, refusals: [] as { id: string; message: string }[] };
  for await (const ids of pages(filter)) {
    const refusals = await step(action, async () => (await mapFew(ids, refusalOf)).flat());
    summary.matched += ids.length;
    summary.refused += refusals.length;
    summary.refusals = [...summary.refusals, ...refusals].slice(0, MAX_REPORTED);
    metadata.set("matched", summary.matched);
  }
  return summary;
});

/** Newest first, so the runs that a replay makes are never matched in their turn. */
async function* pages({ ids, ...filter }: BulkRequest["filter"]): AsyncGenerator<string[]> {
  const distinct = [...new Set(ids)];
  for (let start = 0; start < distinct.length; start += PAGE) yield distinct.slice(start, start + PAGE);

  for (let cursor: string | null | undefined = ids ? null : undefined; cursor !== null; ) {
    const query: Parameters<typeof listRuns>[0] = { ...filter, limit: PAGE, cursor };
    const page = await step("list", async () => {
      const { data, nextCursor } = await listRuns(query);
      return { ids: data.map(({ id }) => id), nextCursor };
    });
    yield page.ids;
    cursor = page.nextCursor;
  }
}
