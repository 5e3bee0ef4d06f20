import { useCallback, useEffect, useRef, useState } from "react";
import { follow } from "../client/follow.ts";
import type { CallOptions, ClientOptions } from "../client/http.ts";
import { type TriggerOptions, tasksApi } from "../client/runs.ts";
import type { OutputOf, PayloadOf, Run, RunEvent, RunHandle, TaskType, UntypedTask } from "../client/task-types.ts";
import { useHttp } from "./use-http.ts";

export interface RunState<Output = unknown> {
  /** Undefined until it has loaded. A run that failed has an `error` of its own. */
  run: Run<Output> | undefined;
  /** Each stream's chunks so far, by its name. */
  streams: Partial<Record<string, unknown[]>>;
  /** Why it cannot be started or followed. A lost connection is not an error: it reconnects. */
  error: Error | undefined;
}

const NOTHING: RunState<never> = { run: undefined, streams: {}, error: undefined };

/** Follows a run until it ends. With no id, it does nothing. */
export function useRun<Task extends TaskType = UntypedTask>(
  id: string | undefined,
  options: ClientOptions,
): RunState<OutputOf<Task>> {
  return useFollowed<Task>(id, options);
}

function useFollowed<Task extends TaskType>(id: string | undefined, options: ClientOptions, firstToken?: string) {
  const { http, fixedToken } = useHttp(options, id);
  const [state, setState] = useState<RunState & { id?: string }>(NOTHING);

  // biome-ignore lint/correctness/useExhaustiveDependencies: a new token follows it again
  useEffect(() => {
    if (id === undefined) return;
    if (firstToken) http.credentials.offer(firstToken);
    const controller = new AbortController();
    const take = streamReader();
    let latest: RunState & { id: string } = { ...NOTHING, id };
    const show = (change: Partial<RunState>) => {
      latest = { ...latest, ...change };
      if (!controller.signal.aborted) setState(latest);
    };
    (async () => {
      for await (const event of follow(http, id, { signal: controller.signal })) {
        show(event.type === "run" ? { run: event.run } : { streams: { ...latest.streams, [event.name]: take(event) } });
      }
    })().catch((error) => show({ error }));
    return () => controller.abort();
  }, [http, id, fixedToken]);

  const { run, streams, error } = state.id === id ? state : NOTHING;
  return { run, streams, error } as RunState<OutputOf<Task>>;
}

/** Gives a stream's chunks so far. Several pipes may feed one stream, and a reset takes back only its own. */
function streamReader() {
  const streams = new Map<string, { chunks: unknown[]; sources: string[] }>();
  return ({ name, source, reset, chunks }: RunEvent & { type: "stream" }): unknown[] => {
    const stream = streams.get(name) ?? { chunks: [], sources: [] };
    streams.set(name, stream);
    if (reset) {
      stream.chunks = stream.chunks.filter((_, index) => stream.sources[index] !== source);
      stream.sources = stream.sources.filter((other) => other !== source);
    }
    stream.chunks = stream.chunks.concat(chunks);
    for (const _ of chunks) stream.sources.push(source);
    return stream.chunks;
  };
}

export interface TaskState<Task extends TaskType = UntypedTask> extends RunState<OutputOf<Task>> {
  /** Starts a run, and follows it in place of the last. If it is refused, it gives undefined and sets `error`. */
  trigger(
    payload: PayloadOf<Task>,
    options?: TriggerOptions & CallOptions,
  ): Promise<RunHandle<OutputOf<Task>> | undefined>;
  handle: RunHandle<OutputOf<Task>> | undefined;
  /** From `trigger` until the run has ended, or cannot be followed. */
  busy: boolean;
}

const ENDED = /^(COMPLETED|FAILED|CANCELED|EXPIRED|TIMED_OUT|CRASHED)$/;

/** Triggers a task, and follows the run. The token needs only to write to the task. */
export function useTask<Task extends TaskType = UntypedTask>(task: string, options: ClientOptions): TaskState<Task> {
  const { http } = useHttp(options, task);
  const [last, setLast] = useState<{ task: string; handle?: RunHandle<OutputOf<Task>>; error?: Error }>();
  const triggers = useRef(0);

  const trigger = useCallback<TaskState<Task>["trigger"]>(
    async (payload, triggerOptions) => {
      const number = ++triggers.current;
      setLast({ task });
      const outcome = await tasksApi(http)
        .trigger<Task>(task, payload, triggerOptions)
        .then(
          (handle) => ({ task, handle }),
          (error: Error) => ({ task, error, handle: undefined }),
        );
      if (number === triggers.current) setLast(outcome);
      return outcome.handle;
    },
    [http, task],
  );

  const current = last?.task === task ? last : undefined;
  const handle = current?.handle;
  // The run's own token lasts an hour. After that, the page's will do if it may read the task's runs.
  const followed = useFollowed<Task>(handle?.id, options, handle?.publicAccessToken);
  const error = current?.error ?? followed.error;
  return { ...followed, error, trigger, handle, busy: !!current && !error && !ENDED.test(followed.run?.status ?? "") };
}
