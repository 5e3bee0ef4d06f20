import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { rawSocket } from "../harness/socket.ts";
import { textOf, userMessage } from "../harness/stock-client.ts";
import { watching } from "../harness/watcher.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const outline = (prompt) => prompt.map(({ role, content }) => (role === "user" ? content : role));

/** A turn whose tool is running. */
async function working(replies, agent = "steered") {
  const [chat, tool] = [await app.chat([[callTool("lookup")], ...replies], { agent }), gate()];
  chat.plan("lookup", tool);
  const tab = chat.tab();
  tab.sendMessage({ text: "Find Paris" });
  await tool.reached;
  const say = async (message, token = chat.token) => {
    const socket = await rawSocket(app, { ...chat, token }, agent);
    expect(await socket.ask({ type: "send", messages: [message] })).toMatchObject({ type: "start" });
    return socket;
  };
  return { chat, tab, tool, say };
}

test("messages join at the next step, after the tool's result, and stay in that place on later turns", async () => {
  const { chat, tab, tool, say } = await working([[callTool("lookup", {}, "again")], ["Texas it is."], ["Welcome."]]);
  const watcher = await watching(app, chat, "steered");
  const texas = userMessage("In Texas");
  const socket = await say(texas);
  await say(userMessage("Quickly"));
  tool.open();
  await chat.agrees(tab);

  const joined = ["Find Paris", "assistant", "tool", "In Texas", "Quickly"];
  expect(chat.prompts().slice(1).map(outline)).toEqual([joined, [...joined, "assistant", "tool"]]);
  expect(tab.lastMessage.parts).toContainEqual({ type: "steering-message", id: texas.id, parts: texas.parts });
  expect([socket.frames.at(-1).type, (await watcher.agrees()).queued]).toEqual(["end", []]);

  await say(texas); // a repeat, from a client that missed the acknowledgement
  await tab.sendMessage({ text: "Thanks" });
  expect(outline(chat.prompts()[3])).toEqual([...joined, "assistant", "tool", "assistant", "Thanks"]);
});

test("killed after a message has joined: the replay gives it to the same step, once", async () => {
  const speaking = gate();
  const { chat, tool, say } = await working([["Lost", speaking], ["Texas it is."], ["And that."]]);
  await say(userMessage("In Texas"));
  tool.open();
  await speaking.reached;
  await say(userMessage("Too late"));
  await app.crash();
  await expect
    .poll(async () => (await chat.messages()).map(textOf))
    .toEqual(["Find Paris", "Texas it is.", "Too late", "And that."]);
  expect(chat.prompts()[2]).toEqual(chat.prompts()[1]);
  expect((await chat.messages())[1].parts.filter(({ type }) => type === "steering-message")).toHaveLength(1);
});

test("someone else's message waits for a turn of its own, as does all behind it", async () => {
  const { chat, tool, say } = await working([["Paris."], ["For Bob."], ["For Alice."]]);
  await say(userMessage("From Bob"), await app.token(chat.scopes, { subject: "bob" }));
  await say(userMessage("From Alice"));
  tool.open();
  await expect
    .poll(async () => (await chat.messages()).map(textOf))
    .toEqual(["Find Paris", "Paris.", "From Bob", "For Bob.", "From Alice", "For Alice."]);
});

test("an agent that has not opted in is not steered", async () => {
  const { chat, tool, say } = await working([["Paris."], ["Texas."]], "support");
  await say(userMessage("In Texas"));
  tool.open();
  await expect
    .poll(async () => (await chat.messages()).map(textOf))
    .toEqual(["Find Paris", "Paris.", "In Texas", "Texas."]);
});

test("just after an approval: the tool runs, its result follows its call, and then comes the message", async () => {
  const [chat, refunding] = [
    await app.chat([[callTool("refund", { amount: 5 })], ["Both done."]], { agent: "steered" }),
    gate(),
  ];
  chat.plan("refund", refunding);
  await chat.send({ messages: [userMessage("Refund me")] });
  await chat.answer((await chat.read()).pendingApprovals[0].id, { approved: true });
  await (await rawSocket(app, chat, "steered")).ask({ type: "send", messages: [userMessage("And email me")] });
  refunding.open();
  await chat.until("idle");
  expect([outline(chat.prompts()[1]), chat.effects("refund").length]).toEqual([
    ["Refund me", "assistant", "tool", "And email me"],
    1,
  ]);
});

test("regenerating keeps what the person added, as a message of its own", async () => {
  const { chat, tab, tool, say } = await working([["Texas it is."], ["Paris, Texas."]]);
  await say(userMessage("In Texas"));
  tool.open();
  await chat.agrees(tab);
  await app.call("chats.act", chat.id, { type: "regenerate" });
  await chat.until("idle");
  expect((await chat.messages()).map(textOf)).toEqual(["Find Paris", "In Texas", "Paris, Texas."]);
});

test("a long message gets a turn of its own, and is shortened if the model refuses it", async () => {
  const { chat, tool, say } = await working([["Paris."], [httpError(400, "prompt is too long")], ["Hello."]]);
  await say(userMessage("x".repeat(500_000)));
  tool.open();
  await expect.poll(() => chat.prompts()).toHaveLength(4);
  await chat.until("idle");
  expect(JSON.stringify(chat.prompts()[3]).length).toBeLessThan(260_000);
  expect((await chat.messages()).map(({ role }) => role)).toEqual(["user", "assistant", "user", "assistant"]);
});
