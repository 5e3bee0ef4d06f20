import type { Approval, TriggerOptions as WireTriggerOptions } from "./api-types.ts";
import { type FollowOptions, follow, lastState } from "./follow.ts";
import { type Body, type CallOptions, type Http, type OnceOptions, type Query, type Result, randomId } from "./http.ts";
import type { OutputOf, PayloadOf, Run, RunEvent, RunHandle, TaskType, UntypedTask } from "./task-types.ts";

type Delay = NonNullable<WireTriggerOptions["delay"]> | Date;
export type TriggerOptions = Omit<WireTriggerOptions, "delay"> & { delay?: Delay };

/** An id, typed by `<typeof myTask>`, or a handle, which knows its own type. */
type RunRef<Output> = string | Pick<RunHandle<Output>, "id" | "~output">;
const idOf = (run: RunRef<unknown>) => (typeof run === "string" ? run : run?.id);

export function tasksApi(http: Http) {
  return {
    /** The app's tasks, with the JSON Schema of each payload. */
    list: (call?: CallOptions) => http.json("GET /v1/tasks", [], call),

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
    versions: async (call?: CallOptions) => (await http.json("GET /v1/versions", [], call)).data,
  };
}

export function runsApi(http: Http) {
  const asRun = <Output>(run: Promise<Result<"GET /v1/runs/{id}">>) => run as Promise<Run<Output>>;
  return {
    retrieve: <Task extends TaskType = UntypedTask, Output = OutputOf<Task>>(run: RunRef<Output>, call?: CallOptions) =>
      asRun<Output>(http.json("GET /v1/runs/{id}", [idOf(run)], call)),

    /** Its status, metadata and streams until it ends. It reconnects by itself, with no gap or repeat. */
    subscribe: <Task extends TaskType = UntypedTask, Output = OutputOf<Task>>(
      run: RunRef<Output>,
      options?: FollowOptions,
    ) => follow(http, idOf(run), options) as AsyncGenerator<RunEvent<Output>, void>,

    /** The run once it has ended, however it ended. */
    wait: <Task extends TaskType = UntypedTask, Output = OutputOf<Task>>(run: RunRef<Output>, call?: CallOptions) =>
      lastState(follow(http, idOf(run), { ...call, after: Number.MAX_SAFE_INTEGER })) as Promise<Run<Output>>,

    /** Newest first. Lists may lag by a second or two. */
    list: (query: Query<"GET /v1/runs"> = {}, call?: CallOptions) => http.pages("GET /v1/runs", [], query, call),

    trace: (id: string, query: Query<"GET /v1/runs/{id}/trace"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/runs/{id}/trace", [id], query, call),

    /** A page of its journal, with the payload and every recorded value. For admins, and audited. */
    journal: (id: string, query: Query<"GET /v1/runs/{id}/journal"> = {}, call?: CallOptions) =>
      http.json("GET /v1/runs/{id}/journal", [id], { ...call, query }),

    cost: (id: string, call?: CallOptions) => http.json("GET /v1/runs/{id}/cost", [id], call),

    cancel: (id: string, call?: CallOptions) =>
      asRun(http.json("POST /v1/runs/{id}/cancel", [id], { ...call, repeatable: true })),

    /** Continues a run from where it failed. Without `force`, refused if work may have been taken back. */
    retry: (id: string, options: Body<"POST /v1/runs/{id}/retry"> & CallOptions = {}) => {
      const { signal, force, idempotencyKey = randomId() } = options;
      const request = { signal, body: { force, idempotencyKey }, repeatable: true };
      return asRun(http.json("POST /v1/runs/{id}/retry", [id], request));
    },

    /** Starts a new run from one of its steps. The same request gives the same fork. */
    fork: (id: string, body: Body<"POST /v1/runs/{id}/fork">, call?: CallOptions): Promise<RunHandle> =>
      http.json("POST /v1/runs/{id}/fork", [id], { ...call, body, repeatable: true }),

    /** Lets a `DIVERGED` run take its code's new path. */
    resume: (id: string, call?: CallOptions) => asRun(http.json("POST /v1/runs/{id}/resume", [id], call)),

    /** Starts a new run with the same payload. */
    replay: (id: string, call?: OnceOptions): Promise<RunHandle> => http.once("POST /v1/runs/{id}/replay", [id], call),

    reschedule: (id: string, body: { delay: Delay }, call?: CallOptions) =>
      asRun(http.json("POST /v1/runs/{id}/reschedule", [id], { ...call, body: body as { delay: string } })),

    delete: (id: string, call?: CallOptions) => http.json("DELETE /v1/runs/{id}", [id], call),

    /** Cancels, retries or replays every run that matches. It gives the run that is doing so. */
    bulk: (body: Body<"POST /v1/runs/bulk">, call?: OnceOptions): Promise<RunHandle> =>
      http.once("POST /v1/runs/bulk", [], { ...call, body }),
  };
}

export function approvalsApi(http: Http) {
  return {
    /** By default, the pending ones. */
    list: (query: Query<"GET /v1/approvals"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/approvals", [], query, call),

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
