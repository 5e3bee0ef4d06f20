import { isStepCount, NoObjectGeneratedError, Output, tool } from "ai";
import { chat, generateText, runs, step, streamText, task } from "stint";
import { mockChatAgent, mockTask, scriptedModel } from "stint/test";
import { describe, expect, test } from "vitest";
import { createWorkersAI } from "workers-ai-provider";
import { z } from "zod";
import { agentWith, apiError, spansOf } from "./support.ts";

const look = tool({ inputSchema: z.object({}), execute: () => "seen" });
const never = () => new Promise(() => {});
const times = (count, reply) => Array(count).fill(reply);

async function start(run, options = {}) {
  const app = mockTask(task({ id: "job", run, ...options }));
  return { app, run: await app.trigger() };
}

describe("a failure is never a success", () => {
  /** Workers AI's binding, whose stream ends after some text, without its last event. */
  function cutWorkersAi(...ends) {
    const run = async () => {
      const whole = ends.shift();
      const text = `data: {"response":"Your refund of $1${whole ? "20" : ""}"}\n\n${whole ? "data: [DONE]\n\n" : ""}`;
      return new Response(text).body;
    };
    return createWorkersAI({ binding: { run } })("@cf/meta/llama-3.3-70b-instruct-fp8-fast");
  }

  test("a stream that finishes with an error is asked for again", async () => {
    const chat = mockChatAgent(agentWith({ model: cutWorkersAi(false, true) }));
    await chat.send("Well?");
    await chat.advance("1s");
    expect((await chat.reply()).text).toBe("Your refund of $120");
  });

  test("and then fails the turn or the task", async () => {
    const chat = mockChatAgent(agentWith({ model: cutWorkersAi() }));
    await chat.send("Well?");
    await chat.advance("5s");
    expect(await chat.reply()).toMatchObject({ text: "", error: expect.stringMatching(/could not finish/) });

    const model = cutWorkersAi();
    const { run } = await start(() => streamText({ model, prompt: "Well?" }).text);
    await expect(run.result()).rejects.toThrow(/FAILED.*ended before it finished/);
  });

  test.each([
    ["text", (result) => result.text],
    ["steps", (result) => result.steps.then(({ length }) => length)],
    ["finishReason", (result) => result.finishReason],
    ["usage", (result) => result.usage],
    ["textStream", (result) => Array.fromAsync(result.textStream)],
    ["consumeStream()", (result) => result.consumeStream()],
  ])("when a later step fails, a task that awaits %s fails, and can be retried from there", async (_, read) => {
    const first = { text: "Let me look.", toolCalls: [{ name: "look" }] };
    const model = scriptedModel([first, ...times(3, apiError(529)), "Found."]);
    const options = { model, prompt: "Go", tools: { look }, stopWhen: isStepCount(3), maxRetries: 2 };
    const { app, run } = await start(async () => void (await read(streamText(options))));
    await expect(run.result()).rejects.toThrow(/FAILED.*Status 529/);
    expect(model.calls).toHaveLength(4);

    await runs.retry(run.id);
    await app.settle();
    await run.result();
    expect(model.calls).toHaveLength(5);
  });

  const output = Output.object({ schema: z.object({ total: z.number() }) });
  describe.each([
    ["generateText", async (model) => (await generateText({ model, prompt: "Sum", output })).output],
    ["streamText", (model) => streamText({ model, prompt: "Sum", output }).output],
  ])("%s", (_, ask) => {
    test("an output that does not fit is asked for again, and the model is told why", async () => {
      const model = scriptedModel(['{"total":"lots"}', "Seven.", '{"total":7}']);
      const { app, run } = await start(() => ask(model));
      expect(await run.result()).toEqual({ total: 7 });
      expect(JSON.stringify(model.calls[1].prompt.at(-1))).toMatch(/did not fit.*expected number/);
      const spans = await spansOf(app, { run });
      expect(spans.map(({ status, attributes }) => [status, attributes["gen_ai.usage.output_tokens"]])).toEqual([
        ["error", 0],
        ["error", 0],
        ["ok", 0],
      ]);
    });

    test("after three, the SDK's own error is thrown, and a retry of the run asks again", async () => {
      const model = scriptedModel([...times(3, '{"total":"lots"}'), '{"total":7}']);
      const seen = new Set();
      const { app, run } = await start(() =>
        ask(model).catch((error) => {
          seen.add(`${NoObjectGeneratedError.isInstance(error)} ${error.text}`);
          throw error;
        }),
      );
      await expect(run.result()).rejects.toThrow(/did not match schema/);
      expect([...seen]).toEqual(['true {"total":"lots"}']);
      await runs.retry(run.id);
      await app.settle();
      expect(await run.result()).toEqual({ total: 7 });
    });
  });

  test("a model that ignores toolChoice is asked again", async () => {
    const model = scriptedModel(["No.", { toolCalls: [{ name: "look" }] }]);
    const options = { model, prompt: "Go", tools: { look }, toolChoice: "required" };
    const { run } = await start(async () => (await generateText(options)).toolResults[0].output);
    expect(await run.result()).toBe("seen");
  });

  test("a stream without end is cut off at the limit, and not asked for again", async () => {
    let sent = 0;
    const pull = (controller) => {
      sent += 100_000;
      controller.enqueue({ type: "text-delta", id: "0", delta: "x".repeat(100_000) });
    };
    const begin = (controller) => controller.enqueue({ type: "text-start", id: "0" });
    const model = {
      ...scriptedModel([]),
      doStream: async () => ({ stream: new ReadableStream({ start: begin, pull }) }),
    };
    const { run } = await start(() => streamText({ model, prompt: "Go" }).text);
    await expect(run.result()).rejects.toThrow(/passed the limit of 16 MiB/);
    expect(sent).toBeLessThan(17_200_000);
  });
});

describe("default retries", () => {
  test.each([429, 500, 521, 529])("ride out half a minute of status %i", async (status) => {
    let until;
    const model = scriptedModel(() => (Date.now() < until ? apiError(status) : "Here."));
    const chat = mockChatAgent(agentWith({ model }));
    until = chat.now().getTime() + 30_000;
    await chat.send("Hi");
    await chat.advance("35s");
    expect(await chat.reply()).toMatchObject({ text: "Here.", error: null });
  });

  test.each([
    ["by default", {}, {}, 6],
    ["with the task's retry", { retry: { maxAttempts: 3 } }, {}, 3],
    ["with maxRetries", {}, { maxRetries: 0 }, 1],
  ])("give up %s", async (_, options, call, attempts) => {
    const model = scriptedModel(() => apiError(529));
    const { run } = await start(() => generateText({ model, prompt: "Go", ...call }), options);
    await expect(run.result()).rejects.toThrow(/Status 529/);
    expect(model.calls).toHaveLength(attempts);
  });

  const later = apiError(429, { headers: { "retry-after": "21600" } });

  test("a task waits as long as retry-after says", async () => {
    const model = scriptedModel([later, "At last."]);
    const { app, run } = await start(async () => (await generateText({ model, prompt: "Go" })).text);
    await app.advance("359m");
    expect(model.calls).toHaveLength(1);
    expect(await run.result()).toBe("At last.");
  });

  test("a person is told at once, in a chat and behind a sub-agent", async () => {
    const direct = mockChatAgent(agentWith({ model: scriptedModel([later, "Back."]) }));
    expect(await direct.send("Hi")).toMatchObject({ status: "idle", error: expect.any(String) });
    expect((await direct.send("Again")).text).toBe("Back.");

    const helper = agentWith({ model: scriptedModel([later]) }, { id: "helper" });
    const model = scriptedModel([{ toolCalls: [{ name: "helper", input: { prompt: "Go" } }] }, "It failed."]);
    const above = mockChatAgent(agentWith({ model, tools: { helper: helper.asTool() } }), { subagents: [helper] });
    expect((await above.send("Hi")).text).toBe("It failed.");
  });

  test.each([
    ["awaits", (ask) => ask.triggerAndWait(), "FAILED"],
    ["awaits in a batch", (ask) => ask.batchTriggerAndWait([{}]), "FAILED"],
    ["does not await, which waits on", (ask) => ask.trigger(), "WAITING"],
  ])("and behind a subtask that a subtask %s", async (_, start, runStatus) => {
    const busy = scriptedModel([later]);
    const ask = task({ id: "ask", run: async () => (await generateText({ model: busy, prompt: "Go" })).text });
    const outer = task({ id: "outer", schema: z.object({}), run: async () => void (await start(ask)) });
    const model = scriptedModel([{ toolCalls: [{ name: "outer", input: {} }] }, "Done."]);
    const chat = mockChatAgent(agentWith({ model, tools: { outer: outer.asTool() } }), { tasks: [outer, ask] });
    expect((await chat.send("Hi")).status).toBe("idle");
    expect(await (await chat.runs(ask))[0].status()).toBe(runStatus);
  });

  test("no retry policy keeps a person waiting for over a minute", async () => {
    const model = scriptedModel(() => apiError(503));
    const chat = mockChatAgent(agentWith({ model }, { retry: { maxAttempts: 100 } }));
    await chat.send("Hi");
    await chat.advance("1m");
    expect(await chat.reply()).toMatchObject({ status: "idle", error: expect.any(String) });
  });
});

describe("default deadlines", () => {
  async function replyAfter(duration, agent) {
    const chat = mockChatAgent(agent);
    await chat.send("Hi");
    await chat.advance(duration);
    return chat.reply();
  }

  test("a model that never answers ends the turn within a minute, and says so", async () => {
    const reply = await replyAfter("1m", agentWith({ model: scriptedModel(never) }));
    expect(reply).toMatchObject({ status: "idle", error: expect.stringMatching(/did not answer for 55 s/) });
  });

  test("pings are not an answer", async () => {
    const pinging = () => new ReadableStream({ start: (controller) => controller.enqueue({ type: "ping" }) });
    const model = { ...scriptedModel([]), doStream: async () => ({ stream: pinging() }) };
    expect((await replyAfter("1m", agentWith({ model }))).error).toMatch(/did not answer/);
  });

  test("one that stops in mid-sentence is asked again", async () => {
    const halted = () =>
      new ReadableStream({
        start(controller) {
          controller.enqueue({ type: "text-start", id: "0" });
          controller.enqueue({ type: "text-delta", id: "0", delta: "Half" });
        },
      });
    const whole = scriptedModel(["Whole."]);
    const streams = [async () => ({ stream: halted() }), whole.doStream];
    const model = { ...whole, doStream: (params) => streams.shift()(params) };
    expect(await replyAfter("32s", agentWith({ model }))).toMatchObject({ text: "Whole.", error: null });
  });

  test("one that is reasoning gets five minutes", async () => {
    const agent = () => agentWith({ model: scriptedModel([{ reasoning: "Hm.", hang: true }]) });
    expect((await replyAfter("299s", agent())).status).toBe("running");
    expect((await replyAfter("301s", agent())).error).toMatch(/fell silent for 300 s/);
  });

  test("timeout.firstChunkMs replaces the default", async () => {
    const agent = () => agentWith({ model: scriptedModel(never), timeout: { firstChunkMs: 120_000 } });
    expect((await replyAfter("119s", agent())).status).toBe("running");
    expect((await replyAfter("121s", agent())).error).toMatch(/did not answer for 120 s/);
  });

  test("in a task, a stalled stream is asked for again after five minutes", async () => {
    const model = scriptedModel((_, index) => (index === 0 ? never() : "Here."));
    const { app, run } = await start(() => streamText({ model, prompt: "Go" }).text);
    await app.advance("302s");
    expect(await run.retrieve()).toMatchObject({ output: "Here." });
  });

  test.each([
    [{}, "5m"],
    [{ timeout: { toolMs: 600_000 } }, "10m"],
    [{ toolPolicy: { stuck: { timeout: "1h" } } }, "1h"],
  ])("a tool that never returns, with %j, ends after %s", async (options, limit) => {
    const stuck = tool({ inputSchema: z.object({}), execute: never });
    const model = scriptedModel([{ toolCalls: [{ name: "stuck" }] }, "It hung."]);
    const { text, message } = await replyAfter(limit, agentWith({ model, tools: { stuck }, ...options }));
    expect([text, message.parts[1].errorText]).toEqual(["It hung.", expect.stringMatching(/timed out.*unknown/)]);
  });

  test.each([
    ["in a step", () => step("load", never, { retry: { maxAttempts: 1 } }), /"load" timed out/],
    ["outside any step", never, /did nothing for 5 minutes/],
  ])("an agent that hangs %s", async (_, run, message) => {
    expect((await replyAfter("310s", chat.agent({ id: "agent", run }))).error).toMatch(message);
  });
});
