import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { textOf, userMessage } from "../harness/stock-client.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

// The agent is given at most 8 messages or 1,000 tokens, and a summary is due past three quarters of either.
const app = sharedApp();

async function compacting(summaries, replies = Array.from({ length: 12 }, (_, turn) => [`a${turn}`])) {
  const chat = await app.chat(replies, { agent: "compacting" });
  app.world.script(`${chat.id}/summary`, ...summaries);
  let turn = 0;
  const next = (text = `u${turn}`) => chat.send({ messages: [userMessage(text, `u${turn++}`)] });
  return {
    ...chat,
    next,
    async turns(count) {
      for (let left = count; left > 0; left--) await next();
    },
    seen: () =>
      chat
        .prompts()
        .at(-1)
        .map(({ content }) => content.split("\n").at(-1)),
    summarised: () => app.world.prompts(`${chat.id}/summary`),
  };
}

test("the model sees a summary and the newest messages, while the transcript stays whole", async () => {
  const chat = await compacting([["S1"], ["S2"]]);
  await chat.turns(4);
  await chat.evict();
  await chat.next();
  expect(chat.seen()).toEqual(["S1", "u3", "a3", "u4"]);
  await chat.turns(3);
  expect(chat.seen()).toEqual(["S2", "u6", "a6", "u7"]);

  const [instructions, request] = chat.summarised()[1];
  const { earlierSummary, conversation } = JSON.parse(request.content);
  expect([earlierSummary, conversation.flatMap(({ content }) => content)]).toEqual([
    "S1",
    ["u3", "a3", "u4", "a4", "u5", "a5"],
  ]);
  expect(instructions.content).toMatch(/Keep orders\.$/);
  expect(await chat.messages()).toHaveLength(16);
});

test("long messages make one due sooner", async () => {
  const chat = await compacting([["S1"]]);
  for (const _ of [1, 2]) await chat.next("word ".repeat(350));
  await chat.next();
  expect(chat.seen()).toEqual(["S1", "word ".repeat(350), "a1", "u2"]);
});

test("what a tool's toModelOutput keeps from the model does not reach the summary", async () => {
  const chat = await compacting([["S1"]], [[callTool("customer")], ["a0"], ["a1"], ["a2"], ["a3"]]);
  await chat.turns(4);
  expect(chat.summarised()[0][1].content).toMatch(/"resultOf":"customer".*"Al"/);
  expect(chat.summarised()[0][1].content).not.toMatch(/card|"4111"/);
});

test("if it fails, the reply stands, the limit still holds, and the next turn tries again", async () => {
  const chat = await compacting([[httpError(400)], [httpError(400)], ["S1"]]);
  await chat.turns(6);
  expect(chat.seen()).toEqual(["u2", "a2", "u3", "a3", "u4", "a4", "u5"]);
  expect(chat.summarised()[2][1].content).toContain("u0");
  await chat.next();
  expect(chat.seen()).toEqual(["S1", "u5", "a5", "u6"]);
  await expect
    .poll(async () => (await chat.spans()).filter(({ name }) => /could not be summarised/.test(name)))
    .toHaveLength(2);
});

test("killed while it is written: the reply is not made again, and the summary is", async () => {
  const writing = gate();
  const chat = await compacting([[writing, "Lost"], ["S1"]]);
  await chat.turns(3);
  void chat.next().catch(() => {});
  await writing.reached;
  await app.crash();
  await chat.next();
  expect([chat.seen(), chat.prompts().length]).toEqual([["S1", "u3", "a3", "u4"], 5]);
  expect((await chat.messages()).map(textOf).slice(6)).toEqual(["u3", "a3", "u4", "a4"]);
});

test("a summary is dropped when a message that it covers is removed, and kept otherwise", async () => {
  const chat = await compacting([["S1"], ["S2"]]);
  await chat.turns(4);
  await app.call("chats.act", chat.id, await chat.undoing());
  await chat.next();
  expect(chat.seen()).toEqual(["S1", "u4"]);
  await app.call("chats.changeHistory", chat.id, [{ op: "remove", id: "u1" }]);
  await chat.next();
  expect(chat.seen()).toEqual(["u0", "a0", "a1", "u2", "a2", "u4", "a4", "u5"]);
});

test("an exchange that is too large to keep is summarised at once, with its question", async () => {
  const chat = await compacting([["S1"]], [[callTool("lookup")], ["a0"], ["a1"]]);
  chat.plan("lookup", { result: "row ".repeat(800) });
  await chat.turns(2);
  expect(chat.seen()).toEqual(["S1", "u1"]);
  expect(chat.summarised()[0][1].content).toMatch(/"u0".*(row ){800}.*"a0"/);
});

test.each([
  ["a stop", 1, (chat) => app.post(`${chat.path}/stop`)],
  [
    "a crash at every attempt",
    6,
    (chat) => app.probe(chat.address, "reset").then(() => app.probe(chat.address, "ring")),
  ],
])("after %s while it is written, the reply stands as complete", async (_, times, interrupt) => {
  const attempts = Array.from({ length: times }, gate);
  const chat = await compacting(attempts.map((attempt) => [attempt]));
  await chat.turns(3);
  await app.call("chats.append", chat.id, { text: "u3", reply: true });
  for (const attempt of attempts) {
    await attempt.reached;
    await interrupt(chat);
  }
  await chat.until("idle");
  expect(textOf((await chat.messages()).at(-1))).toBe("a3");
  await expect
    .poll(async () => (await chat.spans()).filter(({ kind }) => kind === "turn").map(({ status }) => status))
    .toEqual(Array(4).fill("ok"));
});
