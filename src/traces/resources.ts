import { z } from "@hono/zod-openapi";
import { anyJson, pageOf, pageQuery, responds } from "../platform/http.ts";

const span = z
  .object({
    id: z.string(),
    parentId: z.string().nullable(),
    kind: z
      .string()
      .describe(
        "run, turn, step, llm, tool, approval, verdict, wait, token, trigger, subtask, steering, hook, action or log",
      ),
    name: z.string(),
    status: z.enum(["running", "ok", "error", "interrupted", "canceled"]),
    startedAt: z.string(),
    endedAt: z.string().nullable(),
    attributes: z.record(z.string(), anyJson),
  })
  .openapi("Span");

/** What the trace routes of runs and of chats share. */
export const traceQuery = pageQuery(1000, 1000);
export const traceResponses = responds("Its spans and those of its subtasks, oldest first", pageOf(span));

export const listQuery = pageQuery(50, 100);
