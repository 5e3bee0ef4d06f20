import { tool } from "ai";
import { chats } from "stint";
import { mockChatAgent, scriptedModel } from "stint/test";
import { expect, test } from "vitest";
import { z } from "zod";
import { agentWith, apiError } from "./support.ts";

/** Its summary lists every fact that it was shown, so a fact that is missing from one was never read. */
function summariser(fail = () => undefined) {
  return scriptedModel(({ prompt }, index) => {
    const { text } = prompt.at(-1).content[0];
    return fail(text, index) ?? `Facts: ${[...new Set(text.match(/fact-\d+-/g))].join(" ")}`;
  });
}

const factsIn = (model) => new Set(JSON.stringify(model.calls.at(-1).prompt).match(/fact-\d+-/g));

test("an order number survives a turn of many large results, and so does the end of each", async () => {
  let count = 0;
  const look = tool({ inputSchema: z.object({}), execute: () => `${"row ".repeat(5000)} fact-${++count}-` });
  const model = scriptedModel(["Noted.", ...Array(13).fill({ toolCalls: [{ name: "look" }] }), "Done.", "Yes."]);
  const agent = agentWith({ model, tools: { look } }, { compaction: { model: summariser() } });
  const chat = mockChatAgent(agent, { replay: false });
  for (const message of ["My order is fact-1042-", "Look it up", "Well?"]) await chat.send(message);
  expect([model.calls.at(-1).prompt.length, factsIn(model).size]).toEqual([2, 14]);
});

async function imported(count, compaction, words = "word ".repeat(40)) {
  const model = scriptedModel(() => "Yes.");
  const chat = mockChatAgent(agentWith({ model }, { compaction }), { replay: false });
  await chat.send("Hi");
  const changes = Array.from({ length: count }, (_, index) => {
    const text = index % 20 === 0 ? `fact-${index}-` : words;
    return {
      op: "put",
      message: { id: `m${index}`, role: index % 2 ? "assistant" : "user", parts: [{ type: "text", text }] },
    };
  });
  await chats.changeHistory(chat.chatId, changes);
  return {
    model,
    turns: async (turns) => {
      for (let turn = 0; turn < turns; turn++) await chat.send("Well?");
    },
  };
}

test("an import that is longer than an agent is ever given is read from its start, over as many turns as it takes", async () => {
  const writer = summariser();
  const { model, turns } = await imported(1200, { model: writer, maxTokens: 5000 });
  await turns(1);
  expect(writer.calls).toHaveLength(8);
  await turns(2);
  expect(factsIn(model).size).toBe(60);
});

test("when a call fails, the summary covers what the calls before it read, and no more", async () => {
  const writer = summariser((_, index) => (index === 2 ? apiError(401) : undefined));
  const { model, turns } = await imported(400, { model: writer, maxTokens: 5000 });
  await turns(3);
  expect(factsIn(model).size).toBe(20);
});

test("a summariser with a small window is given less at a time", async () => {
  const tooLong = apiError(400, { message: "prompt is too long" });
  const writer = summariser((text) => (text.length > 30_000 ? tooLong : undefined));
  const { model, turns } = await imported(400, { model: writer, maxTokens: 20_000 });
  await turns(2);
  expect([factsIn(model).size, model.calls.at(-1).prompt.length < 100]).toEqual([20, true]);
});

test("Chinese counts for more tokens than its length in English would", async () => {
  const writer = summariser();
  await (await imported(20, { model: writer, maxTokens: 4000 }, "订单已经发货".repeat(40))).turns(1);
  expect(writer.calls).not.toEqual([]);
});
