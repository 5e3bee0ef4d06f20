import { isStepCount, simulateReadableStream, tool } from "ai";
import { z } from "zod";
import { generateText, streamText } from "../../src/ai/text.ts";
import { step } from "../../src/engine/step.ts";
import { wait } from "../../src/engine/wait.ts";
import { seeded } from "../harness/seeded.ts";

/** A random tree of steps, waits and model loops. `scale` is the longest that one of them takes, in ms. */
export function randomProgram(seed, { scale, models = false }) {
  const random = seeded(seed);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const ms = () => 1 + Math.floor(random() * scale);
  let ids = 0;
  const node = (depth) => {
    const id = ids++;
    if (depth < 3 && random() < 0.95 - depth * 0.25) {
      const children = Array.from({ length: pick([2, 2, 3]) }, () => node(depth + 1));
      return { id, type: pick(["sequence", "sequence", "all", "race", "either"]), children };
    }
    const type = pick(["step", "step", "step", "wait", ...(models ? ["generate", "stream"] : [])]);
    // Few names, so that branches compete for the same counters.
    return { id, type, name: pick(["a", "b"]), ms: ms(), backoff: ms(), failures: pick([0, 0, 0, 1, 2]) };
  };
  return node(0);
}

/**
 * Runs a program. `seen` gets every completion in the order in which the function saw it, so any change of order
 * shows. `work(node, label, key)` does a body's outside work, and resolves to how many times it has now been done.
 */
export async function interpret(program, work, seen = []) {
  const leaves = {
    wait: ({ ms }) => wait.for(`${ms}ms`).then(() => "woke"),
    step(node) {
      const body = async ({ idempotencyKey }) => {
        if ((await work(node, "step", idempotencyKey)) <= node.failures) throw new Error(`failed ${node.id}`);
        return `result ${node.id}`;
      };
      return step(node.name, body, {
        retry: { maxAttempts: 2, minTimeoutInMs: node.backoff, maxTimeoutInMs: 1e9, randomize: false },
      });
    },
    generate: async (node) => (await generateText(loopOptions(node, work))).text,
    stream: (node) => streamText(loopOptions(node, work)).text,
  };

  async function evaluate(node) {
    const { id, type, children } = node;
    if (type === "all") return Promise.all(children.map(evaluate));
    if (type === "race") return Promise.race(children.map(evaluate));
    if (type === "either") return evaluate(children[seen.length % children.length]);
    if (type === "sequence") {
      const results = [];
      for (const child of children) results.push(await evaluate(child).catch((error) => error.message));
      return results;
    }
    try {
      const result = await leaves[type](node);
      seen.push(`${id}: ${result}`);
      return result;
    } catch (error) {
      if (error.code !== "canceled") seen.push(`${id}: ${error.message}`); // not a loser's abort, after the end
      throw error;
    }
  }

  const result = await evaluate(program).catch((error) => error.message);
  return { result, seen: [...seen] };
}

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

/** A model that calls a tool, then says what it returned. */
function loopOptions(node, work) {
  const respond = async ({ prompt }) => {
    const result = prompt.at(-1).role === "tool" && prompt.at(-1).content[0].output.value;
    await work(node, `model ${prompt.length}`);
    return result
      ? { text: `said ${result}`, finishReason: { unified: "stop" } }
      : {
          call: { type: "tool-call", toolCallId: "call", toolName: "act", input: "{}" },
          finishReason: { unified: "tool-calls" },
        };
  };
  const model = {
    specificationVersion: "v4",
    provider: "test",
    modelId: "scripted",
    supportedUrls: {},
    async doGenerate(params) {
      const { text, call, finishReason } = await respond(params);
      return { content: [call ?? { type: "text", text }], finishReason, usage, warnings: [] };
    },
    async doStream(params) {
      const { text, call, finishReason } = await respond(params);
      const speech = [
        { type: "text-start", id: "0" },
        { type: "text-delta", id: "0", delta: text },
        { type: "text-end", id: "0" },
      ];
      const chunks = [...(call ? [call] : speech), { type: "finish", finishReason, usage }];
      return { stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }) };
    },
  };
  const execute = async (_, { idempotencyKey }) => (await work(node, "tool", idempotencyKey)) && `result ${node.id}`;
  return {
    model,
    prompt: "go",
    stopWhen: isStepCount(3),
    tools: { act: tool({ inputSchema: z.object({}), execute }) },
  };
}
