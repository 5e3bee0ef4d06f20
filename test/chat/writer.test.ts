import { describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { TRANSPORTS, userMessage } from "../harness/stock-client.ts";
import { callTool, drop, gate, httpError, reasoning } from "../harness/world.ts";

const app = sharedApp();
const writing = (...replies) => app.chat(replies, { agent: "writing" });
const dataOf = ({ parts }) =>
  parts.filter(({ type }) => type.startsWith("data-")).map(({ type, data }) => [type, data]);
const NOTE = ["data-note", { at: "1970-01-01T00:00:00.000Z" }];
const ALL = [NOTE, ["data-source", "a page"], ["data-job", "done"]];

describe.each(TRANSPORTS)("over %s", (kind) => {
  test("kept parts are stored and replaced by id, transient ones only pass, and the model sees neither", async () => {
    const working = gate();
    const chat = await writing([callTool("flaky")], [reasoning("Hm."), "Done."], ["Bye."]);
    chat.plan("flaky", working);
    const seen = [];
    const tab = chat.tab(kind, { onData: ({ type }) => seen.push(type) });
    tab.sendMessage({ text: "Go" });
    await working.reached;
    await expect.poll(() => dataOf(tab.lastMessage)).toContainEqual(["data-job", "working"]);
    const late = await chat.reload(kind);
    late.resumeStream();
    await expect.poll(() => late.status).toBe("streaming");
    working.open();

    await chat.agrees(tab);
    await chat.agrees(late);
    expect([dataOf(tab.lastMessage), seen.slice(0, 3)]).toEqual([ALL, ["data-note", "data-hint", "data-source"]]);
    await tab.sendMessage({ text: "Thanks" });
    expect(JSON.stringify(chat.prompts())).not.toMatch(/a page|1970-01/);
  });

  test("a dropped model call, a retried tool and an approval leave each part there once", async () => {
    const speaking = gate();
    const chat = await writing(
      ["Lost", speaking, drop],
      [callTool("flaky")],
      [reasoning("Hm."), callTool("refund", { amount: 5 })],
      ["Done."],
    );
    chat.plan("flaky", httpError(500));
    const tab = chat.tab(kind);
    tab.sendMessage({ text: "Go" });
    await expect.poll(() => tab.text).toBe("Lost");
    speaking.open();
    await chat.until("waiting");
    await chat.agrees(tab);
    expect(dataOf(tab.lastMessage)).toEqual(ALL);

    await chat.evict();
    await tab.answer("refund", true);
    await expect.poll(() => tab.text).toBe("Done.");
    await chat.agrees(tab);
    expect([dataOf(tab.lastMessage), chat.effects("refund").length]).toEqual([ALL, 1]);
  });
});

test("what a finished tool wrote survives a crash, though the tool does not run again", async () => {
  const speaking = gate();
  const chat = await writing([callTool("flaky")], ["Lost", speaking], [reasoning("Hm."), "Done."]);
  void chat.send({ messages: [userMessage("Go")] }).catch(() => {});
  await speaking.reached;
  await app.crash();
  const tab = await chat.reload();
  await tab.resumeStream();
  await chat.agrees(tab);
  expect([dataOf(tab.lastMessage), tab.text, chat.effects("flaky").length]).toEqual([ALL, "Done.", 1]);
});

test.each([
  { type: "text", data: 1 },
  { type: "data-stint-approval", data: 1 },
])("writing %j is an error that names the fix", async (bad) => {
  const chat = await writing();
  expect((await chat.send({ messages: [userMessage("Go")], clientData: { bad } })).body).toMatch(
    /takes a data part. Fix type/,
  );
});

test("kept parts are limited in all, with ids or without", async () => {
  const chat = await writing();
  expect((await chat.send({ messages: [userMessage("Go")], clientData: { large: 9 } })).body).toMatch(
    /keeps at most.*8 MiB/,
  );
});
