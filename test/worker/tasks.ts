import { env } from "cloudflare:workers";
import { isStepCount, tool } from "ai";
import { generateText, logger, schedules, step, streams, streamText, task, wait } from "stint";
import { z } from "zod";
import { counter } from "../../src/engine/scope.ts";
import { interpret, randomProgram } from "../engine/programs.ts";
import { suite } from "../engine/suite.ts";
import { act, effect, model } from "./outside.ts";
import { planCrashes } from "./probes.ts";

const retry = { minTimeoutInMs: 10 };

const counters = new Map();

export function runSuite(name, scope) {
  if (!counters.has(scope)) counters.set(scope, counter());
  return suite[name].run((key) => counters.get(scope)(key) + 1);
}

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
  async run({ scope, streaming, messages, approval, limited, rethrow }) {
    const execute = (input, { idempotencyKey }) => effect(scope, "lookup", { input, idempotencyKey });
    const options = {
      model: model(scope),
      ...(messages ? { messages } : { prompt: "Write." }),
      tools: {
        lookup: tool({ inputSchema: z.object({}), execute, needsApproval: approval }),
        research: research.asTool(),
      },
      stopWhen: isStepCount(5),
      toolPolicy: limited && { lookup: { approver: ({ auth }) => auth.subject === "boss" } },
    };
    const result = streaming ? streamText(options) : await generateText(options);
    if (streaming) await streams.pipe("text", result.textStream);
    if (rethrow) throw result.content.find(({ type }) => type === "tool-error").error;
    const text = await result.text;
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

async function fire(id, payload) {
  await step("fire", () => effect("schedules", id, { payload }));
  if (id === "lengthy") await wait.for("90m");
}

const scheduled = Object.entries(env.SCHEDULES ?? {}).map(([id, cron]) =>
  schedules.task({ id, cron: cron ?? undefined, run: (payload) => fire(id, payload) }),
);

export const tasks = [...hosted, ...scheduled, research, writer, chatty, echo, rich, endless];
export const unlisted = task({ id: "unlisted", run: () => {} });
