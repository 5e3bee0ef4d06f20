import { env } from "cloudflare:workers";
import { isStepCount, tool } from "ai";
import { generateText, logger, NonRetryableError, runs, schedules, step, streamText, task, wait } from "stint";
import { z } from "zod";
import { counter } from "../../src/engine/scope.ts";
import { interpret, randomProgram } from "../engine/programs.ts";
import { suite } from "../engine/suite.ts";
import { effect, model } from "./outside.ts";
import { planCrashes } from "./probes.ts";

const retry = { minTimeoutInMs: 10 };

/** A step whose body is a side effect. */
function act(scope, name, options) {
  const body = ({ attempt, idempotencyKey, signal }) => {
    signal.addEventListener("abort", () => aborts.push(`${scope}/${name}`));
    return effect(scope, name, { attempt, idempotencyKey }, signal);
  };
  return step(name, body, options);
}

export const aborts = [];
const counters = new Map();

export function runSuite(name, scope) {
  if (!counters.has(scope)) counters.set(scope, counter());
  return suite[name].run((key) => counters.get(scope)(key) + 1);
}

/** Interprets a list of actions, so that each test can say what its run does. */
async function perform({ scope, actions }, { ctx }) {
  const one = async (action) => {
    const [verb, argument, extra] = action;
    const child = () => ({ scope, actions: argument });
    switch (verb) {
      case "step":
        return act(scope, argument, extra);
      case "wait":
        return wait.for(argument);
      case "log":
        return logger.info(argument, extra);
      case "all":
        return Promise.all(argument.map(one));
      case "race":
        return Promise.race(argument.map(one));
      case "await":
        return scripts[extra ?? "script"].triggerAndWait(child());
      case "unwrap":
        return scripts.script.triggerAndWait(child()).unwrap();
      case "trigger":
        return (await scripts.script.trigger(child())).id;
      case "forget":
        return void scripts.script.trigger(child());
      case "triggerInStep":
        return step("starter", async () => [
          (await scripts.script.trigger(child())).id,
          await effect(scope, "starter"),
        ]);
      case "undurable":
        return effect(scope, argument);
      case "throwOnAttempt":
        if (argument.includes(ctx.attempt.number)) throw new Error(`attempt ${ctx.attempt.number} failed`);
        return ctx.attempt.number;
      case "refuse":
        throw new NonRetryableError(argument);
      case "ctx":
        return ctx;
      case "retrieve":
        return (await runs.retrieve(argument)).status;
      case "badChild":
        return research.triggerAndWait({ topic: 7 });
    }
    throw new NonRetryableError(`No such action: ${verb}`);
  };
  const results = [];
  for (const action of actions) results.push(await one(action));
  return results;
}

const scripts = {
  script: task({ id: "script", retry, run: perform }),
  object: task({ id: "script-in-object", retry, runOn: "object", run: perform }),
  consumer: task({ id: "script-in-consumer", retry, runOn: "consumer", run: perform }),
};

export const research = task({
  id: "research",
  description: "Research a topic",
  schema: z.object({ scope: z.string(), topic: z.string(), nap: z.string().optional() }),
  retry: { maxAttempts: 1 },
  async run({ scope, topic, nap }, { ctx }) {
    await step("search", () =>
      effect(scope, "search", { runId: ctx.run.id, auth: ctx.auth, clientData: ctx.clientData }),
    );
    if (nap) await wait.for(nap);
    return { found: `all about ${topic}`, on: new Date(0) };
  },
});

const hosted = ["object", "consumer"].flatMap((runOn) => [
  task({ id: `suite-in-${runOn}`, runOn, run: ({ name, scope }) => runSuite(name, scope) }),
  task({
    id: `random-in-${runOn}`,
    runOn,
    async run({ scope, seed, crashes }, { ctx }) {
      if (!counters.has(scope)) planCrashes(ctx.run.id, crashes);
      const seen = [];
      counters.set(scope, [...(counters.get(scope) ?? []), seen]);
      const work = async (node, _, idempotencyKey) => {
        await effect(scope, "work", { idempotencyKey });
        await scheduler.wait(node.ms);
        return node.failures === 2 ? 1 : 2; // either always fails or always succeeds
      };
      return { ...(await interpret(randomProgram(seed, { scale: 15 }), work, seen)), passes: counters.get(scope) };
    },
  }),
]);

const writer = task({
  id: "writer",
  retry,
  async run({ scope, streaming, messages, approval }) {
    const execute = (input, { idempotencyKey }) => effect(scope, "lookup", { input, idempotencyKey });
    const options = {
      model: model(scope),
      ...(messages ? { messages } : { prompt: "Write." }),
      tools: {
        lookup: tool({ inputSchema: z.object({}), execute, needsApproval: approval }),
        research: research.asTool(),
      },
      stopWhen: isStepCount(5),
    };
    const text = await (streaming ? streamText(options) : await generateText(options)).text;
    await act(scope, "publish");
    return text;
  },
});

const chatty = task({
  id: "chatty",
  run: ({ lines }) =>
    step("chatter", async () => {
      for (let line = 0; line < lines; line++) {
        logger.info("line", { text: "x".repeat(15_000) });
        if (line % 20 === 0) await scheduler.wait(0);
      }
    }),
});

const echo = task({ id: "echo", run: (payload) => payload });
const rich = task({
  id: "rich",
  run: () => ({ at: new Date(0), big: 2n ** 64n, set: new Set([1]), bytes: new Uint8Array([1]) }),
});
const endless = task({ id: "endless", runOn: "object", run: () => endless.triggerAndWait().unwrap() });

const scheduled = Object.entries(env.SCHEDULES ?? {}).map(([id, cron]) =>
  schedules.task({ id, cron, run: (payload) => step("fire", () => effect("schedules", id, { payload })) }),
);

export const tasks = [
  ...Object.values(scripts),
  ...hosted,
  ...scheduled,
  research,
  writer,
  chatty,
  echo,
  rich,
  endless,
];
export const unlisted = task({ id: "unlisted", run: () => {} });
