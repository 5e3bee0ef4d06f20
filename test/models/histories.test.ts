// No history can jam a chat. Each test runs a real provider package against a stand-in with that provider's rules.
import { tool } from "ai";
import { chats, generateText, task } from "stint";
import { mockChatAgent, mockTask, scriptedModel } from "stint/test";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { dice as diceFor } from "../harness/dice.ts";
import { png } from "../harness/providers/media.ts";
import { connect, PACKAGES } from "../harness/providers/packages.ts";
import { Providers, providerCall } from "../harness/providers/server.ts";
import { callTool, httpError, reasoning } from "../harness/world.ts";
import { oddHistory } from "./odd-history.ts";
import { agentWith, apiError, spansOf } from "./support.ts";

const providers = new Providers();
const SEEDS = Array.from({ length: Number(process.env.HISTORY_SEEDS ?? 3) }, (_, index) => index + 1);

const thinks = (...actions) => [reasoning("Hm."), ...actions];
const returning = (execute, more) => tool({ inputSchema: z.object({}), execute, ...more });
const file = (mediaType, bytes) => ({
  type: "file",
  mediaType,
  url: `data:${mediaType};base64,${bytes.toString("base64")}`,
});
const photo = (bytes = 0) => file("image/png", png({ width: 1200, height: 1000, bytes }));
const text = (text) => ({ type: "text", text });

function provider(name, replies, rules) {
  const id = crypto.randomUUID();
  providers.script(id, replies, rules);
  return { ...connect(name, `https://provider.example/${id}`, providers.fetch), scope: providers.scope(id) };
}

function open(name, replies, { options = () => ({}), settings, ...rules } = {}) {
  const { scope, ...call } = provider(name, replies, rules);
  const chat = mockChatAgent(
    agentWith(() => ({ ...call, ...options() }), settings),
    { replay: false },
  );
  return {
    ...chat,
    scope,
    sent: () => scope.prompts.at(-1).join("\n"),
    async say(message) {
      const { text, error } = await chat.send(message);
      expect(error, scope.refusals.join("\n")).toBeNull();
      return text;
    },
  };
}

describe.each(PACKAGES)("%s", (name) => {
  /** The turn is answered, and so is the next, which is not refused first, even after a crash. */
  async function goesOn(chat, message = "Go") {
    expect(await chat.say(message)).toBe("Done.");
    const refused = chat.scope.refusals.length;
    await chat.crash();
    chat.scope.replies.push(thinks("Welcome."), thinks("Bye."));
    expect([await chat.say("Thanks"), await chat.say("Bye")]).toEqual(["Welcome.", "Bye."]);
    expect(chat.scope.refusals).toHaveLength(refused);
  }

  test("the model calls a tool with a name that no tool may have", async () => {
    const options = () => ({ tools: { look: returning(() => "seen") } });
    const chat = open(name, [thinks(callTool("orders.look up", {}, "call_1")), thinks("Done.")], { options });
    await goesOn(chat);
    expect(chat.sent()).toContain("orders.look up");
  });

  test("half an emoji, from a tool, a person or the instructions", async () => {
    const half = "Great 🔥".slice(0, 7);
    const options = () => ({ instructions: half, tools: { look: returning(() => half) } });
    const chat = open(name, [thinks(callTool("look")), thinks("Done.")], { options });
    await goesOn(chat, half);
    expect(chat.sent()).toMatch(/result: .*Great/);
    expect((await chat.messages())[1].parts.find(({ output }) => output).output).toBe(half);
  });

  test.each([
    ["English", "word ".repeat(120_000)],
    ["Chinese", "订单已经发货".repeat(100_000)],
  ])("a tool result in %s that is larger than the window", async (_, result) => {
    const options = () => ({ tools: { look: returning(() => `First. ${result} Last.`) } });
    const chat = open(name, [["Noted."], thinks(callTool("look")), thinks("Done.")], {
      options,
      contextWindow: 128_000,
    });
    await chat.say("My order is 1042.");
    await goesOn(chat);
    expect(chat.sent()).toMatch(/order is 1042.*result: .*First.*characters are left out.*Last\./s);
    const { leftOut } = (await spansOf(chat)).at(-1).attributes;
    expect(leftOut.join()).toMatch(/All but about \d+ of \d+ tokens/);
  });

  test("a conversation that outgrows the window loses its start, a stretch at a time", async () => {
    const chat = open(name, Array(30).fill(thinks("Yes.")), { contextWindow: 4000 });
    for (let turn = 0; turn < 30; turn++) await chat.say(`Message ${turn}. ${"ไทย ".repeat(100)}`);
    expect(chat.sent()).toMatch(/^user: \[Some earlier messages are left out.*Message 28\..*Message 29\./s);
    expect(chat.scope.refusals.length).toBeLessThan(10);
  });

  test("so do its pictures, but never the newest", async () => {
    const chat = open(name, Array(10).fill(["Seen."]), { contextWindow: 6000 });
    for (let turn = 0; turn < 10; turn++) {
      await chat.say([text(`Photo ${turn}`), photo(turn)]);
      expect(chat.scope.prompts.at(-1).at(-1)).toMatch(/^file: /);
    }
    expect(chat.sent()).toMatch(/Photo 0.*image\/png\) is left out/s);
  });

  test("a message that is larger than the window is answered from its two ends", async () => {
    const chat = open(name, [["Done."]], { contextWindow: 8000 });
    await goesOn(chat, `Read this: ${"log line ".repeat(20_000)} What failed?`);
    expect(chat.sent()).toMatch(/Read this.*left out.*What failed\?/s);
  });

  test("a file that the model cannot take becomes a note, and the others stay", async () => {
    const chat = open(name, [["Seen."], ["Done."]]);
    await chat.say([text("Look"), photo()]);
    await goesOn(chat, [text("And this"), { ...file("application/zip", Buffer.from("PK")), filename: "a.zip" }]);
    expect(chat.sent()).toMatch(/file: data:image\/png.*"a.zip", application\/zip\) could not be used/s);
  });

  test.each(PACKAGES.filter((other) => other !== name))("%s takes over in mid-turn", async (other) => {
    const second = provider(other, [thinks(callTool("look", {}, "call_2")), thinks("Done."), ["Welcome."]]);
    const replies = [thinks(providerCall("orders"), callTool("look")), httpError(503), httpError(503)];
    const options = () => ({ fallback: [second.model], tools: { look: returning(() => "seen") } });
    const chat = open(name, replies, { options });
    expect([await chat.say("Go"), await chat.say("Thanks")]).toEqual(["Done.", "Welcome."]);
    expect(second.scope.prompts.at(-1).join().match(/seen/g)).toHaveLength(2);
  });

  test.each(SEEDS)("random history %i", async (seed) => {
    const dice = diceFor(seed, name);
    const chat = open(name, [["Hi."], ["Done."]], { contextWindow: dice.pick([3000, 20_000, 200_000]) });
    await chat.say("Hi");
    await chats.changeHistory(
      chat.chatId,
      oddHistory(dice).map((message) => ({ op: "put", message })),
    );
    const before = await chat.messages();
    chat.scope.replies.push(["Welcome."]);
    expect([await chat.say("Go"), await chat.say("Thanks")]).toEqual(["Done.", "Welcome."]);
    expect((await chat.messages()).slice(0, before.length)).toEqual(before);
  });

  test("a task's own prompt is never cut, but a tool's result is", async () => {
    const long = "word ".repeat(20_000);
    const { scope, ...call } = provider(name, [[callTool("look")], ["Done."]], { contextWindow: 8000 });
    const tools = { look: returning(() => long) };
    const run = async (prompt) => (await generateText({ ...call, prompt, tools, stopWhen: () => false })).text;
    const app = mockTask(task({ id: "job", run }));
    await expect((await app.trigger(long)).result()).rejects.toThrow(/FAILED.*(context window|too long|token count)/);
    expect(await (await app.trigger("Go")).result()).toBe("Done.");
  });
});

test("a data URL that is not base64, or is wrapped, reaches the model as what it says", async () => {
  const model = scriptedModel(["Read."]);
  const urls = [
    "data:text/plain,caf%C3%A9, 100%",
    "data:text/plain;base64,aGVs\r\n bG8%3D",
    "data:text/plain;base64,@",
  ];
  await mockChatAgent(agentWith({ model })).send(urls.map((url) => ({ type: "file", mediaType: "text/plain", url })));
  const read = ({ text, data }) => text ?? Buffer.from(data.data, "base64").toString();
  expect(model.calls[0].prompt[0].content.map(read)).toEqual(["café, 100%", "hello", expect.stringMatching(/damaged/)]);
});

test("OpenAI has forgotten its stored items", async () => {
  const options = () => ({ tools: { look: returning(() => "seen") } });
  const chat = open(
    "openai",
    [thinks(providerCall("orders"), callTool("look")), thinks("Done."), thinks("Yes."), ["Bye."]],
    { options },
  );
  await chat.say("Go");
  chat.scope.forget();
  expect([await chat.say("Still there?"), await chat.say("Bye")]).toEqual(["Yes.", "Bye."]);
  expect(chat.scope.refusals).toEqual([expect.stringMatching(/not found/)]);
  // Only the reasoning that it has forgotten is left out.
  expect(chat.scope.prompts.at(-1).slice(-4)).toEqual([
    "user: Still there?",
    "reasoning: Hm.",
    "assistant: Yes.",
    "user: Bye",
  ]);
  expect(chat.sent()).toMatch(/call: look.*result: seen.*Done\./s);
});

test("OpenAI stores nothing", async () => {
  const options = () => ({ tools: { look: returning(() => "seen") } });
  const chat = open("openai", [thinks(callTool("look")), thinks("Done."), thinks("Yes.")], {
    options,
    zeroRetention: true,
  });
  expect([await chat.say("Go"), await chat.say("Sure?")]).toEqual(["Done.", "Yes."]);
});

test("Claude's instructions change on every turn, and its tools during an approval", async () => {
  let release = 0;
  const refund = returning(() => "paid", { needsApproval: true });
  const options = () => ({ instructions: `Release ${++release}`, tools: { refund, [`new${release}`]: refund } });
  const chat = open("anthropic", [thinks("One."), thinks("Two."), thinks(callTool("refund")), thinks("Paid.")], {
    options,
  });
  expect([await chat.say("a"), await chat.say("b"), await chat.say("c")]).toEqual(["One.", "Two.", ""]);
  expect((await chat.approve()).text).toBe("Paid.");
  expect(chat.sent()).toMatch(/call: refund.*result: paid/s);
});

test("Claude's history is summarised, and then edited", async () => {
  const settings = { compaction: { model: scriptedModel(() => "Summary."), maxMessages: 8 } };
  const chat = open("anthropic", Array(7).fill(thinks("Yes.")), { settings });
  for (let turn = 0; turn < 6; turn++) await chat.say(`u${turn}`);
  await chats.changeHistory(chat.chatId, [{ op: "remove", id: "user_5" }]);
  expect(await chat.say("u6")).toBe("Yes.");
});

describe("a rule that Stint has never heard of", () => {
  const picky = (isBad, error) => scriptedModel(({ prompt }) => (isBad(JSON.stringify(prompt)) ? error : "Fine."));

  test("a message that the provider's filter refuses fails alone, and costs no other message", async () => {
    const model = picky((prompt) => prompt.includes("forbidden"), apiError(400));
    const chat = mockChatAgent(agentWith({ model }));
    await chat.send("My order is 1042.");
    expect((await chat.send("A forbidden thing")).error).not.toBeNull();
    expect((await chat.send("Sorry")).text).toBe("Fine.");
    expect(JSON.stringify(model.calls.at(-1).prompt)).toMatch(/1042.*refused is left out.*Sorry/);
  });

  test("so does a tool's result that it refuses, and the model is told that the tool ran", async () => {
    const model = scriptedModel(({ prompt }, index) => {
      if (index === 1) return { toolCalls: [{ name: "read", input: {} }] };
      return JSON.stringify(prompt).includes("forbidden") ? apiError(400) : "Fine.";
    });
    const chat = mockChatAgent(agentWith({ model, tools: { read: returning(() => "forbidden") } }));
    await chat.send("My order is 1042.");
    expect((await chat.send("Read it")).error).not.toBeNull();
    expect((await chat.send("Never mind")).text).toBe("Fine.");
    expect(JSON.stringify(model.calls.at(-1).prompt)).toMatch(/1042.*Read it.*read.*refused this result.*Never mind/);
  });

  test("a complaint about length that is really about something else", async () => {
    const error = apiError(400, { message: "The input is too long: a tool's id." });
    const model = scriptedModel(({ prompt }, index) =>
      index === 0 ? { toolCalls: [{ name: "look" }] } : prompt.at(-1).role === "tool" ? error : "Fine.",
    );
    const chat = mockChatAgent(agentWith({ model, tools: { look: returning(() => "seen") } }));
    expect((await chat.send("Go")).text).toBe("Fine.");
  });

  test("an old message that it has come to refuse", async () => {
    let strict = false;
    const chat = mockChatAgent(
      agentWith({ model: picky((prompt) => strict && prompt.includes("old"), apiError(422)) }),
    );
    await chat.send("An old thing");
    strict = true;
    expect((await chat.send("Hi")).text).toBe("Fine.");
  });

  test.each([
    ["words of its own", apiError(400, { message: "Nope." }), "0s"],
    ["a crash", apiError(500), "1m"],
    ["a crash in its package", new TypeError("Invalid string length"), "5s"],
    [
      "a limit for each minute",
      apiError(429, { message: "Request too large for this model on tokens per min." }),
      "0s",
    ],
  ])("a length that it refuses with %s", async (_, error, wait) => {
    const chat = mockChatAgent(agentWith({ model: picky((prompt) => prompt.length > 200_000, error) }));
    await chat.send("word ".repeat(100_000));
    await chat.advance(wait);
    expect((await chat.reply()).text).toBe("Fine.");
  });

  test("a mistake in the call ends after a few requests, and nothing is remembered", async () => {
    let wrong = false;
    const model = picky(() => wrong, apiError(400));
    const chat = mockChatAgent(agentWith({ model }));
    for (let turn = 0; turn < 5; turn++) await chat.send([text(`u${turn} ${"word ".repeat(2000)}`), photo(turn)]);
    wrong = true;
    expect((await chat.send("Hi")).error).not.toBeNull();
    expect(model.calls.length - 5).toBeLessThan(10);
    wrong = false;
    await chat.send("Again");
    expect(
      model.calls
        .at(-1)
        .prompt.flatMap(({ content }) => content)
        .filter(({ type }) => type === "file"),
    ).toHaveLength(5);
  });
});
