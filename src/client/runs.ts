import { OPERATIONS } from "./api-operations.ts";
import type { Approval, TriggerOptions as WireTriggerOptions } from "./api-types.ts";
import { type FollowOptions, follow, lastState } from "./follow.ts";
import { type Body, type CallOptions, type Http, type OnceOptions, type Result, randomId } from "./http.ts";
import { methods } from "./methods.ts";
import type { OutputOf, PayloadOf, Run, RunEvent, RunHandle, TaskType, UntypedTask } from "./task-types.ts";

type Delay = NonNullable<WireTriggerOptions["delay"]> | Date;
export type TriggerOptions = Omit<WireTriggerOptions, "delay"> & { delay?: Delay };

/** An id, typed by `<typeof myTask>`, or a handle, which knows its own type. */
type RunRef<Output> = string | Pick<RunHandle<Output>, "id" | "~output">;
const idOf = (run: RunRef<unknown>) => (typeof run === "string" ? run : run?.id);

export function tasksApi(http: Http) {
  const derived = methods(http, OPERATIONS.tasks);
  return {
    ...derived,

    /** One call starts one run, however often it is retried. With an `idempotencyKey`, so do several calls. */
    trigger: <Task extends TaskType = UntypedTask>(
      task: string,
      payload: PayloadOf<Task>,
      { signal, ...options }: TriggerOptions & CallOptions = {},
    ): Promise<RunHandle<OutputOf<Task>>> =>
      http.once("POST /v1/tasks/{task}/trigger", [task], {
        body: { payload, options: options as WireTriggerOptions },
        signal,
      }),

    /** Starts a run for each item, or none if any item is bad. */
    batchTrigger: <Task extends TaskType = UntypedTask>(
      task: string,
      items: { payload: PayloadOf<Task>; options?: TriggerOptions }[],
      call?: OnceOptions,
    ): Promise<{ batchId: string; runs: Pick<RunHandle<OutputOf<Task>>, "id" | "~output">[] }> =>
      http.once("POST /v1/tasks/{task}/batch", [task], {
        ...call,
        body: { items } as Body<"POST /v1/tasks/{task}/batch">,
      }),

    /** Each version of each task, with how many of its runs have yet to end. */
    versions: async (call?: CallOptions) => (await derived.versions(call)).data,
  };
}

export function runsApi(http: Http) {
  const derived = methods(http, OPERATIONS.runs);
  const asRun = <Output>(run: Promise<Result<"GET /v1/runs/{id}">>) => run as Promise<Run<Output>>;
  return {
    ...derived,

    retrieve: <Task extends TaskType = UntypedTask, Output = OutputOf<Task>>(run: RunRef<Output>, call?: CallOptions) =>
      asRun<Output>(derived.retrieve(idOf(run), call)),

    /** Its status, metadata and streams until it ends. It reconnects by itself, with no gap or repeat. */
    subscribe: <Task extends TaskType = UntypedTask, Output = OutputOf<Task>>(
      run: RunRef<Output>,
      options?: FollowOptions,
    ) => follow(http, idOf(run), options) as AsyncGenerator<RunEvent<Output>, void>,

    /** The run once it has ended, however it ended. */
    wait: <Task extends TaskType = UntypedTask, Output = OutputOf<Task>>(run: RunRef<Output>, call?: CallOptions) =>
      lastState(follow(http, idOf(run), { ...call, after: Number.MAX_SAFE_INTEGER })) as Promise<Run<Output>>,

    cancel: (id: string, call?: CallOptions) => asRun(derived.cancel(id, call)),

    /** Continues a run from where it failed. Without `force`, refused if work may have been taken back. */
    retry: (id: string, options: Body<"POST /v1/runs/{id}/retry"> & CallOptions = {}) => {
      const { signal, force, idempotencyKey = randomId() } = options;
      const request = { signal, body: { force, idempotencyKey }, repeatable: true };
      return asRun(http.json("POST /v1/runs/{id}/retry", [id], request));
    },

    /** Lets a `DIVERGED` run take its code's new path. */
    resume: (id: string, call?: CallOptions) => asRun(derived.resume(id, call)),

    reschedule: (id: string, body: { delay: Delay }, call?: CallOptions) =>
      asRun(derived.reschedule(id, body as { delay: string }, call)),
  };
}

export function approvalsApi(http: Http) {
  const derived = methods(http, OPERATIONS.approvals);
  return {
    ...derived,

    /** Takes an approval as a list, a run or a chat gives it. The same answer again is fine. */
    answer: (
      {
        id,
        chatId,
        runId,
        requestedAt,
      }: { id: string; requestedAt?: string; chatId?: string | null; runId?: string | null },
      body: Body<"POST /v1/runs/{id}/approvals/{approvalId}">,
      call?: CallOptions,
    ): Promise<Approval> => {
      const request = { ...call, body: { requestedAt, ...body }, repeatable: true };
      return chatId
        ? http.json("POST /v1/chats/{chatId}/approvals/{id}", [chatId, id], request)
        : http.json("POST /v1/runs/{id}/approvals/{approvalId}", [runId as string, id], request);
    },
  };
}
