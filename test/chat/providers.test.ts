import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { endBlock, errorEvent, hangUp, Providers } from "../harness/providers/server.ts";
import { textOf } from "../harness/stock-client.ts";
import { callTool, drop, gate, httpError, reasoning } from "../harness/world.ts";

const providers = new Providers();
beforeAll(async () => void (await providers.start()));
afterAll(() => providers.stop());
afterEach(() => expect(providers.refusals.splice(0)).toEqual([]));
const app = sharedApp(() => ({ bindings: { PROVIDERS: providers.url } }));

const AGENTS = ["openai", "openai-stateless", "anthropic", "anthropic-preserved"];
const [lookup, refund] = [callTool("lookup", { order: 1 }), callTool("refund", { order: 1 })];
const [LOOKUP, REFUND] = ['call: lookup {"order":1}', 'call: refund {"order":1}'];
const pdf = {
  type: "file",
  mediaType: "application/pdf",
  filename: "a.pdf",
  url: "data:application/pdf;base64,JVBERg==",
};
// Both services fetch links themselves, so nothing here does.
const photo = { type: "file", mediaType: "image/png", url: "https://files.example/a.png" };

/** A reply that reasons first, so that the next request has a signature to get right. */
const thinks = (...actions) => [reasoning("Hm."), ...actions];
const HM = "reasoning: Hm.";

async function open(agent, ...replies) {
  const chat = await app.chat([], { agent });
  const prompts = providers.script(chat.id, replies);
  const tab = chat.tab();
  const shows = (text) => expect.poll(() => JSON.stringify(tab.lastMessage)).toContain(text);
  return {
    ...chat,
    tab,
    prompts,
    shows,
    /** Sends a message, and resolves to the text of its reply. */
    async say(text, ...files) {
      await tab.sendMessage({ text, files });
      expect(providers.refusals).toEqual([]);
      await chat.agrees(tab);
      return tab.text;
    },
    /** Says "Go", and stops the turn once it has got to some point. */
    async stopAt(point) {
      const sending = tab.sendMessage({ text: "Go" });
      await point();
      await app.post(`${chat.path}/stop`);
      await sending;
    },
    async answer(approved, reply, reason) {
      await tab.answer("refund", approved, reason);
      await shows(reply);
      await chat.agrees(tab);
    },
  };
}

describe.each(AGENTS)("%s", (agent) => {
  test("a refund that is kept through a regeneration, an edit and an undo reaches the model each time", async () => {
    const replies = ["Paid.", "Again.", "Edited.", "Yes."].map((text) => thinks(text));
    const chat = await open(agent, thinks(refund), ...replies);
    await chat.say("Refund it");
    await chat.answer(true, "Paid.");
    await chat.tab.regenerate();
    expect([chat.tab.text, providers.refusals]).toEqual(["Again.", []]);
    await chat.tab.sendMessage({ text: "Was it?", messageId: chat.tab.messages[0].id });
    expect(chat.tab.text).toBe("Edited.");
    await app.call("chats.act", chat.id, await chat.undoing());
    await chat.tab.sendMessage({ text: "Well?" });
    expect(chat.tab.text).toBe("Yes.");
    for (const prompt of chat.prompts.slice(1)) expect(prompt.join()).toContain("refund done");
    // An edit keeps the call without its reasoning. If a provider refuses that, the history is repaired.
    expect(providers.refusals.splice(0).length).toBeLessThanOrEqual(1);
  });

  test("a conversation with tools, whose usage is in the trace", async () => {
    const second = callTool("lookup", { order: 2 }, "call_second");
    const chat = await open(agent, thinks("Looking.", lookup, second), thinks("Both ", "shipped."), ["Welcome."]);
    expect([await chat.say("Where?"), await chat.say("Thanks")]).toEqual(["Looking.Both shipped.", "Welcome."]);
    const calls = [LOOKUP, 'call: lookup {"order":2}', "result: lookup done", "result: lookup done"];
    const first = ["user: Where?", HM, "assistant: Looking.", ...calls];
    expect(chat.prompts).toEqual([["user: Where?"], first, [...first, HM, "assistant: Both shipped.", "user: Thanks"]]);

    const usage = async () =>
      (await chat.spans())
        .filter(({ kind }) => kind === "llm")
        .map(({ attributes }) => ["input", "output"].map((side) => attributes[`gen_ai.usage.${side}_tokens`]));
    await expect.poll(usage).toEqual(Array(3).fill([111, 7])); // the input includes 100 from the cache
  });

  test("reasoning, approval, eviction, approve; and the same on a later turn", async () => {
    const again = callTool("refund", { order: 1 }, "call_again");
    // Reasoning may come in several pieces, or with no text at all.
    const replies = [[reasoning("One. "), reasoning("Two."), refund], thinks("Paid."), [reasoning(""), again]];
    const chat = await open(agent, ...replies, thinks("Paid again."));
    for (const reply of ["Paid.", "Paid again."]) {
      await chat.say("Refund");
      await chat.evict();
      await chat.answer(true, reply);
    }
    const paid = [REFUND, "result: refund done"];
    const first = ["user: Refund", "reasoning: One. Two.", ...paid];
    expect(chat.prompts[1]).toEqual(first);
    expect(chat.prompts[3]).toEqual([...first, HM, "assistant: Paid.", "user: Refund", "reasoning: ", ...paid]);
    expect(chat.effects()).toHaveLength(2);
  });

  test("an approval beside a tool that has run, and one that a rule denied", async () => {
    const chat = await open(agent, thinks(refund, lookup, callTool("banned")), thinks("Paid."));
    await chat.say("Refund");
    await chat.answer(true, "Paid.");
    expect(chat.prompts[1].slice(0, 5)).toEqual(["user: Refund", HM, REFUND, LOOKUP, "call: banned {}"]);
    const results = [expect.stringMatching(/denied/), "result: lookup done", "result: refund done"];
    expect(chat.prompts[1].slice(5).sort()).toEqual(results);
  });

  test("a denial, and then a message that supersedes an approval", async () => {
    const again = callTool("refund", { order: 1 }, "call_again");
    const chat = await open(agent, thinks(refund), thinks("Not paid."), thinks(again), thinks("Fine."), ["Bye."]);
    await chat.say("Refund");
    await chat.answer(false, "Not paid.", "Too much.");
    // A stock tab is not told that an earlier message has changed, so it no longer agrees with the server.
    for (const text of ["Try again", "Never mind", "Bye"]) await chat.tab.sendMessage({ text });
    expect(chat.prompts[4]).toEqual([
      ...["user: Refund", HM, REFUND, expect.stringMatching(/did not run.*Too much/), HM, "assistant: Not paid."],
      ...["user: Try again", HM, REFUND, expect.stringMatching(/did not run.*new message/)],
      ...["user: Never mind", HM, "assistant: Fine.", "user: Bye"],
    ]);
    expect(chat.effects()).toEqual([]);
  });

  test.each([
    ["in mid-reasoning", thinks(), "Hm.", []],
    ["just after reasoning", thinks(endBlock), '"state":"done"', []],
    ["in mid-text", thinks("Half"), "Half", ["assistant: Half"]],
    ["in mid-call", thinks(lookup), "input-streaming", [expect.stringMatching(/^assistant: \[lookup: /)]],
  ])("stop %s, then send again", async (_, reply, sign, kept) => {
    const chat = await open(agent, [...reply, gate()], thinks("Hello."), ["Bye."]);
    await chat.stopAt(() => chat.shows(sign));
    expect([await chat.say("Again"), await chat.say("Bye")]).toEqual(["Hello.", "Bye."]);
    expect(chat.prompts[1]).toEqual(["user: Go", ...kept, "user: Again"]);
  });

  test("stop while a tool runs, then send again", async () => {
    const chat = await open(agent, thinks(lookup), ["Hello."]);
    const running = gate();
    chat.plan("lookup", running);
    await chat.stopAt(() => running.reached);
    await chat.say("Again");
    expect(chat.prompts[1]).toEqual([
      "user: Go",
      HM,
      LOOKUP,
      expect.stringMatching(/^result: .*outcome is unknown/),
      "user: Again",
    ]);
  });

  test("a reply of nothing, of reasoning alone or of blank text is not sent back", async () => {
    const chat = await open(agent, [], thinks(), thinks("\n\n"), ["Hello."]);
    for (const text of "abcd") await chat.say(text);
    expect(chat.prompts[3]).toEqual(["user: a", "user: b", "user: c", "user: d"]);
  });

  test("files are sent again on a later turn, without a blank caption", async () => {
    const chat = await open(agent, thinks("Seen."), ["Yes."]);
    await chat.say(" ", pdf, photo);
    await chat.say("Sure?");
    expect(chat.prompts[1]).toEqual([`file: ${pdf.url}`, `file: ${photo.url}`, HM, "assistant: Seen.", "user: Sure?"]);
  });

  test("a later turn gets each kind of result just as the first did, toModelOutput's included", async () => {
    const results = [
      [callTool("customer"), /^result: Al$/],
      [callTool("receipt"), /^result: {"at":"1970-01-01T00:00:00.000Z","total":"12"}$/],
      [lookup, /No such order/],
      [callTool("lookup", { order: "one" }, "call_invalid"), /expected number/],
      [callTool("invented"), /unavailable tool/],
      [callTool("banned"), /denied/],
    ];
    const chat = await open(agent, thinks(...results.map(([call]) => call)), thinks("Done."), ["Welcome."]);
    chat.plan("customer", { result: { name: "Al", card: "4111" } });
    chat.plan("lookup", httpError(500, "No such order."));
    await chat.say("Go");
    await chat.say("Thanks");
    expect(chat.prompts[1].slice(-results.length)).toEqual(results.map(([, result]) => expect.stringMatching(result)));
    expect(chat.prompts[2]).toEqual([...chat.prompts[1], HM, "assistant: Done.", "user: Thanks"]);
  });

  test.each([
    ["an error event", errorEvent],
    ["a dropped connection", drop],
    ["a response that ends early", hangUp],
  ])("%s in mid-stream is retried, and leaves nothing behind", async (_, fault) => {
    const pause = gate();
    const failing = [reasoning("Lost."), "Lost text", lookup, endBlock, pause, fault];
    const chat = await open(agent, failing, thinks("Whole."), ["Welcome."]);
    const saying = chat.say("Go");
    await chat.shows("Lost text");
    pause.open();
    expect(await saying).toBe("Whole.");
    await chat.say("Thanks");
    expect(chat.prompts).toEqual([["user: Go"], ["user: Go"], ["user: Go", HM, "assistant: Whole.", "user: Thanks"]]);
    expect(chat.effects()).toEqual([]);
  });
});

test("killed in mid-turn: each tool has run once, and the reasoning before it is replayed intact", async () => {
  const chats = [];
  for (const agent of AGENTS) {
    const chat = await open(agent, thinks(lookup), [reasoning("Lost."), gate()], thinks("Shipped."), ["Welcome."]);
    const sending = chat.tab.sendMessage({ text: "Where?" });
    await chat.shows("Lost.");
    chats.push({ ...chat, sending });
  }
  await app.crash();

  for (const chat of chats) {
    await chat.sending;
    await app.probe(chat.address, "ring");
    await chat.tab.resumeStream();
    await chat.agrees(chat.tab);
    await chat.say("Thanks");
    expect((await chat.messages()).map(textOf)).toEqual(["Where?", "Shipped.", "Thanks", "Welcome."]);
    const looked = ["user: Where?", HM, LOOKUP, "result: lookup done"];
    expect(chat.prompts.slice(1)).toEqual([looked, looked, [...looked, HM, "assistant: Shipped.", "user: Thanks"]]);
    expect(chat.effects()).toHaveLength(1);
  }
});

test("reasoning, call, reasoning, call goes back in that order, before and after a kill", async () => {
  const chats = [];
  for (const agent of [...AGENTS, "google"]) {
    const first = [...thinks(lookup), reasoning("And."), callTool("customer")];
    const chat = await open(agent, first, ["Lost.", gate()], ["Shipped."], ["Welcome."]);
    chat.plan("customer", { result: { name: "Al" } });
    const sending = chat.tab.sendMessage({ text: "Where?" });
    await chat.shows("Lost.");
    chats.push({ ...chat, sending });
  }
  await app.crash();

  const step = [HM, LOOKUP, "reasoning: And.", "call: customer {}", "result: lookup done", "result: Al"];
  for (const chat of chats) {
    await chat.sending;
    await app.probe(chat.address, "ring");
    await chat.tab.resumeStream();
    await chat.say("Thanks");
    expect(chat.prompts.slice(1).map((lines) => lines.slice(1, 7))).toEqual([step, step, step]);
  }
});

test("a fallback takes over in mid-stream, and is still the one that is asked after a kill", async () => {
  const [cut, killed] = [gate(), gate()];
  const chat = await app.chat([], { agent: "openai" });
  const first = providers.script(chat.id, [thinks(lookup), ["Your refund of $1", cut, hangUp]]);
  const second = providers.script(`${chat.id}-fallback`, [["Lost.", killed], thinks("Your refund of $120.")]);
  const tab = chat.tab("websocket", { body: { clientData: { fallback: "anthropic-preserved" } } });
  const sending = tab.sendMessage({ text: "Well?" });
  await expect.poll(() => tab.text).toBe("Your refund of $1");
  cut.open();
  await expect.poll(() => tab.text).toBe("Lost.");
  await app.crash();
  await sending;
  await app.probe(chat.address, "ring");
  await tab.resumeStream();
  await chat.agrees(tab);
  expect([tab.text, first.length, second.length, chat.effects().length]).toEqual(["Your refund of $120.", 2, 2, 1]);
  expect(second[1]).toEqual(["user: Well?", LOOKUP, "result: lookup done"]);
});

test("the results of approved tools keep their order on a later turn", async () => {
  const slow = gate();
  const other = callTool("refund", { order: 2 }, "call_other");
  const chat = await open("anthropic-preserved", thinks(refund, other, lookup), thinks("Paid."), ["Welcome."]);
  chat.plan("refund", { ...slow, result: "slow" }, { result: "quick" });
  await chat.say("Refund");
  const { pendingApprovals } = await chat.read();
  for (const { id } of pendingApprovals) await chat.tab.addToolApprovalResponse({ id, approved: true });
  await chat.shows("quick");
  slow.open();
  await chat.shows("Paid.");
  await chat.agrees(chat.tab);
  await chat.say("Thanks");
  expect(chat.prompts[2]).toEqual([...chat.prompts[1], HM, "assistant: Paid.", "user: Thanks"]);
});

describe("the stand-in services refuse", () => {
  /** Gets a reply that reasons and calls a tool, and returns its events and a way to send what comes next. */
  async function begin(path, first) {
    const scope = crypto.randomUUID();
    providers.script(scope, [thinks(lookup), ["Accepted."]]);
    const post = (body) =>
      fetch(`${providers.url}/${scope}/${path}`, { method: "POST", body: JSON.stringify({ stream: true, ...body }) });
    const lines = (await (await post(first)).text()).match(/(?<=^data: ).*/gm);
    const verdict = async (change) => {
      const response = await post({ ...first, ...change });
      return response.ok ? response.status : providers.refusals.pop();
    };
    return { events: lines.map((line) => JSON.parse(line)), verdict };
  }

  test("what Anthropic does", async () => {
    const user = (...content) => ({ role: "user", content });
    const assistant = (...content) => ({ role: "assistant", content });
    const text = (text) => ({ type: "text", text });
    const go = user(text("Go"));
    const { events, verdict } = await begin("messages", { model: "claude-opus-5-5", messages: [go] });
    const { signature } = events.find(({ delta }) => delta?.signature).delta;
    const thinking = { type: "thinking", thinking: "Hm.", signature };
    const call = { type: "tool_use", ...lookup.tool };
    const result = { type: "tool_result", tool_use_id: call.id, content: "done" };
    for (const [refusal, ...messages] of [
      [/without `tool_result`/, go, assistant(thinking, call), go],
      [/without `tool_result`/, go, assistant(thinking, call), user(text("First"), result)],
      [/unexpected `tool_use_id`/, go, assistant(text("Hi")), user(result)],
      [/Invalid `signature`/, go, assistant({ ...thinking, signature: undefined }, call), user(result)],
      [/Invalid `signature`/, go, assistant({ ...thinking, thinking: "H" }, call), user(result)],
      [/different conversation/, user(text("Edited")), assistant(thinking, call), user(result)],
      [/cannot be `thinking`/, go, assistant(thinking), go],
      [/non-empty content/, go, assistant(), go],
      [/must be non-empty/, user(text(""))],
      [/non-whitespace/, go, assistant(text(" ")), go],
    ]) {
      expect(await verdict({ messages })).toMatch(refusal);
    }
    const budgeted = { model: "claude-haiku-4-5", thinking: { type: "enabled" } };
    expect(await verdict({ ...budgeted, messages: [go, assistant(call), user(result)] })).toMatch(
      /Expected `thinking`/,
    );
    expect(await verdict({ messages: [go, assistant(thinking, call), user(result)] })).toBe(200);
  });

  test("what OpenAI does", async () => {
    const go = { role: "user", content: "Go" };
    const first = { store: false, include: ["reasoning.encrypted_content"], input: [go] };
    const { events, verdict } = await begin("responses", first);
    const [thought, call] = events.at(-1).response.output;
    const result = { type: "function_call_output", call_id: call.call_id, output: "done" };
    for (const [refusal, ...input] of [
      [/No tool output found/, thought, call, go],
      [/No tool call found/, result],
      [/required following item/, thought, go],
      [/required 'reasoning' item/, call, result],
      [/could not be verified/, { ...thought, encrypted_content: "other" }, call, result],
      [/not found/, { ...thought, encrypted_content: null }, call, result],
      [/not found/, { type: "item_reference", id: thought.id }, call, result],
    ]) {
      expect(await verdict({ input: [go, ...input] })).toMatch(refusal);
    }
    expect(await verdict({ input: [go, thought, call, result] })).toBe(200);
  });
});
