// Tasks that interpret a list of actions, so that each test can say what its run does.
import { env } from "cloudflare:workers";
import { continueWith, logger, metadata, NonRetryableError, queues, runs, step, streams, task, wait } from "stint";
import { z } from "zod";
import { act, effect } from "./outside.ts";
import { research } from "./tasks.ts";

/** How many times each run's function has been entered. */
export const passes = new Map();

async function perform({ scope, actions }, { ctx }) {
  passes.set(ctx.run.id, (passes.get(ctx.run.id) ?? 0) + 1);
  const child = (actions) => ({ scope, actions });
  const items = (list) => list.map(([actions, options]) => ({ payload: child(actions), options }));
  const verbs = {
    step: (name, options) => act(scope, name, options, { runId: ctx.run.id }),
    undoable: (name, options) =>
      act(scope, name, {
        ...options,
        undo: (result, { signal, ...context }) => effect(scope, `undo ${name}`, { result, ...context }, signal),
      }),
    edited: (before, after) => one(env.RELEASE === "edited" ? after : before),
    continue: (actions) => continueWith(child(actions)),
    undurable: (name) => effect(scope, name),
    compute: (name, ms) =>
      step(name, async () => {
        await effect(scope, name);
        logger.info("A commit is on its way as the thread is taken");
        await scheduler.wait(0);
        for (const end = Date.now() + ms; Date.now() < end; );
      }),
    wait: (duration) => wait.for(duration),
    log: (message, fields) => logger.info(message, fields),
    ctx: () => ctx,
    all: (list) => Promise.all(list.map(one)),
    race: (list) => Promise.race(list.map(one)),
    try: (action) => one(action).catch(() => "caught"),
    orElse: (action, fallback) => one(action).catch(() => one(fallback)),
    orFail: (action, note) => one(action).catch((error) => one(note).then(() => Promise.reject(error))),
    refuse: (message) => Promise.reject(new NonRetryableError(message)),
    throwOnAttempt: (numbers) =>
      numbers.includes(ctx.attempt.number)
        ? Promise.reject(new Error(`attempt ${ctx.attempt.number} failed`))
        : ctx.attempt.number,

    await: (actions, name = "script", options = {}) => named[name].triggerAndWait(child(actions), options),
    unwrap: (actions) => named.script.triggerAndWait(child(actions)).unwrap(),
    trigger: async (actions, options) => (await named.script.trigger(child(actions), options)).id,
    forget: (actions) => void named.script.trigger(child(actions)),
    batch: async (list, name = "script") => (await named[name].batchTrigger(items(list))).runs,
    awaitBatch: async (list, name = "script") => (await named[name].batchTriggerAndWait(items(list))).runs,
    badChild: () => research.triggerAndWait({ topic: 7 }),
    triggerInStep: (actions) =>
      step("starter", async () => [(await named.script.trigger(child(actions))).id, await effect(scope, "starter")]),
    /** Hands out other work on its retry, as a step that drains a list would. */
    drainInStep: () =>
      step("drain", async ({ attempt }) => {
        await named.script.trigger(child([["step", `item ${attempt}`]]));
        if (attempt === 1) throw new Error("again");
      }),
    /** Changes one payload between calls. */
    reusePayload() {
      const payload = child([]);
      const results = ["a", "b"].map((name) =>
        named.script.triggerAndWait(Object.assign(payload, { actions: [["step", name]] })),
      );
      return Promise.all(results);
    },
    retrieve: async (id) => (await runs.retrieve(id)).status,

    async token(options) {
      const token = await wait.createToken(options);
      await act(scope, "announce", {}, token);
      return wait.forToken(token);
    },
    forToken: (id) => wait.forToken(id),
    approval: ({ bossOnly, ...options }) =>
      wait.forApproval({ ...options, ...(bossOnly && { approver: ({ auth }) => auth.subject === "boss" }) }),
    metadata: (op, ...args) => metadata[op](...args),
    async pipeSteps() {
      async function* pages() {
        yield await step("page", () => "first");
      }
      await streams.pipe("out", pages());
      await wait.for("10ms");
      return step("page", () => "second");
    },
    append: (name, chunk, times) => streams.append(name, times ? chunk.repeat(times) : chunk),
  };
  const one = async ([verb, ...args]) => verbs[verb](...args);
  const results = [];
  for (const action of actions) results.push(await one(action));
  return actions.at(-1)?.[0] === "continue" ? results.at(-1) : results;
}

/** Hooks that tell the world, for runs whose payload asks. */
function hooksOf(owner) {
  const names = ["onSuccess", "onFailure", "onCancel", "onComplete", "onApprovalRequested", "onApprovalResolved"];
  const hook =
    (name) =>
    ({ payload, ctx, error, ...args }) =>
      payload?.scope &&
      ctx.task.id.startsWith("hooked") &&
      effect(payload.scope, `${owner}.${name}`, { ...args, ctx, error: error?.message });
  return Object.fromEntries(names.map((name) => [name, hook(name)]));
}

export const appHooks = env.APP_HOOKS ? hooksOf("app") : {};

const schema = z.object({ scope: z.string().optional(), actions: z.array(z.any()) });
const define = (id, options) => task({ id, schema, retry: { minTimeoutInMs: 10 }, run: perform, ...options });
const shared = queues.define({ name: "shared", concurrency: { total: 1 } });

const named = {
  script: define("script"),
  object: define("script-in-object", { runOn: "object" }),
  consumer: define("script-in-consumer", { runOn: "consumer" }),
  single: define("single", { concurrency: { total: 1 } }),
  tenants: define("tenants", { concurrency: { total: 3, perKey: 1 } }),
  rated: define("rated", { rateLimit: { limit: 2, per: "1h" } }),
  left: define("left", { queue: shared }),
  twice: define("twice", { queue: [shared, queues.define({ name: "shared", concurrency: { total: 1 } })] }),
  right: define("right", { queue: shared, concurrency: { total: 5 } }),
  upper: define("upper", { queue: shared, concurrency: { total: 5 } }), // its name sorts after the shared queue's
  hooked: define("hooked", { ...hooksOf("task"), maxDuration: "1h", concurrency: { total: 50 } }),
};

/** What a deploy can do to a task. `RELEASE` says which is deployed. */
function evolving(version, steps) {
  async function run({ scope }) {
    const results = [];
    for (const name of steps) results.push(name === "wait" ? await wait.for("1d") : await act(scope, name));
    return { version, results };
  }
  return task({ id: "evolving", version, run });
}

const releases = {
  first: () => [evolving(1, ["a", "b", "wait", "c"])],
  edited: () => [evolving(1, ["b", "wait", "added", "c"])],
  both: () => [...releases.first(), evolving(2, ["new", "wait"])],
  second: () => [evolving(2, ["new", "wait"])],
};

export const scripts = [...Object.values(named), ...(releases[env.RELEASE] ?? releases.first)()];
