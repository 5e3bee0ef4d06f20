import { signToken } from "../auth/tokens.ts";
import type { RecordCall } from "../engine/call.ts";
import { deriveId, randomId } from "../engine/ids.ts";
import { currentScope, type Scope } from "../engine/scope.ts";
import { type KeyOption, keyFor, suspending } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { encode } from "../engine/values.ts";
import { clock } from "../platform/clock.ts";
import { checkOptions } from "../platform/input.ts";
import { type Start, sendMail } from "../platform/mail.ts";
import type { Letter } from "../platform/outbox.ts";
import { type Auth, NOBODY, ownerOf } from "../platform/owner.ts";
import { entrySpanId } from "../traces/spans.ts";
import { parsePayload, type TaskDefinition, tasks } from "./definition.ts";
import { callRun } from "./protocol.ts";

export const MAX_SUBTASK_DEPTH = 32;

export interface RunHandle {
  id: string;
  /** Reads this one run, for an hour. Safe to hand to a browser. */
  publicAccessToken: string;
}

export type RunResult<Output> = { id: string; taskIdentifier: string } & (
  | { ok: true; output: Output }
  | { ok: false; error: Error }
);

export interface PendingResult<Output> extends Promise<RunResult<Output>> {
  /** The output. Throws if the run did not complete. */
  unwrap(): Promise<Output>;
}

/** From a request: stores the run, and starts it in its object at once. */
export async function triggerNow(task: TaskDefinition, payload: unknown, auth: Auth): Promise<RunHandle> {
  const runId = randomId("run");
  const letter = startLetter(task, await parsePayload(task, payload), { runId, auth });
  const handle = await handleFor(runId);
  await callRun(runId, (run) => run.begin(letter));
  return handle;
}

export async function trigger(task: TaskDefinition, payload: unknown, options: KeyOption): Promise<RunHandle> {
  checkOptions("A trigger", options, ["key"]);
  const scope = currentScope();
  if (!scope) return triggerNow(task, payload, NOBODY);

  const { caller, step, activity } = scope;
  if (step) {
    // The id comes from the step, not the attempt, so a retry finds the run that it already started.
    const runId = deriveId("run", step.idempotencyKey, options.key ?? `${task.id}#${step.count(task.id)}`);
    const start = childOf(scope, runId, entrySpanId(caller.id, step));
    await sendMail(`run:${runId}`, [startLetter(task, await parsePayload(task, payload), start)]);
    return handleFor(runId);
  }

  const key = keyFor(scope, `trigger:${task.id}`, options);
  const { runId, effect } = subtask(scope, task, key, { awaited: false });
  const decide = async () => {
    const parsed = await parsePayload(task, payload);
    return { effect: effect(parsed), ref: runId, value: await handleFor(runId) };
  };
  return caller.call({ kind: "trigger", name: task.id, key, decide }, activity);
}

export function triggerAndWait<Output>(
  task: TaskDefinition,
  payload: unknown,
  options: KeyOption,
): PendingResult<Output> {
  let id = "";
  const output = suspending<Output>(`${task.id}.triggerAndWait()`, (scope) => {
    checkOptions("A trigger", options, ["key"]);
    const key = keyFor(scope, `subtask:${task.id}`, options);
    id = childId(scope, key);
    return scope.caller.call(
      awaitedCall(scope, task, key, () => parsePayload(task, payload)),
      scope.activity,
    );
  });
  const result = output.then(
    (value): RunResult<Output> => ({ ok: true, id, taskIdentifier: task.id, output: value }),
    (error): RunResult<Output> => {
      // The child's failure is a result. The caller's own mistake, such as a bad payload, is thrown.
      if (error.runId !== id) throw error;
      return { ok: false, id, taskIdentifier: task.id, error: error.cause };
    },
  );
  result.catch(() => {}); // whoever uses unwrap() hears of it there
  return Object.assign(result, { unwrap: () => output });
}

/** The journal entry that starts a child, and waits for its result. */
export function awaitedCall(
  scope: Scope,
  task: TaskDefinition,
  key: string,
  payload: () => unknown,
  timeoutMs?: number,
): RecordCall {
  const { runId, effect } = subtask(scope, task, key, { awaited: true });
  const decide = async () => ({
    effect: effect(await payload()),
    ref: runId,
    wakeAt: timeoutMs === undefined ? null : clock.now() + timeoutMs,
  });
  return { kind: "subtask", name: task.id, key, decide };
}

/** The letter that starts the child commits with the parent's entry, so there is exactly one child for each entry. */
function subtask(scope: Scope, task: TaskDefinition, key: string, { awaited }: { awaited: boolean }) {
  const journalId = scope.caller.id;
  const runId = childId(scope, key);
  const effect = (payload: unknown) => {
    const spanId = entrySpanId(journalId, { key, attempt: 0 });
    const start = childOf(scope, runId, spanId, awaited ? { journalId, key } : undefined);
    return { to: `run:${runId}`, ...startLetter(task, payload, start) };
  };
  return { runId, effect };
}

function childId({ caller }: Scope, key: string): string {
  return deriveId("run", caller.id, key);
}

type Origin = Omit<Start, "type" | "task">;

function childOf(scope: Scope, runId: string, spanId: string, awaits?: { journalId: string; key: string }): Origin {
  const { auth, address, clientData, path, depth, keepsSubtasks } = ownerOf(scope);
  if (depth >= MAX_SUBTASK_DEPTH) {
    const message = `Subtasks nest at most ${MAX_SUBTASK_DEPTH} deep. Check for a task that keeps triggering itself, and use a loop instead.`;
    throw new StintError("limit_exceeded", message);
  }
  return { runId, auth, parent: { address, clientData, path, depth, keepsSubtasks, spanId, awaits } };
}

export function startLetter({ id }: TaskDefinition, payload: unknown, origin: Origin): Letter<Start> {
  tasks.get(id);
  return {
    message: { type: "start", task: id, ...origin },
    value: encode(payload, `The payload of task ${quote(id)}`),
  };
}

async function handleFor(id: string): Promise<RunHandle> {
  return { id, publicAccessToken: await signToken({ scopes: { read: { runs: [id] } } }) };
}
