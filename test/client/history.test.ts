import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { openSession } from "../harness/session.ts";
import { userMessage } from "../harness/stock-client.ts";
import { gate } from "../harness/world.ts";

const app = sharedApp();

const history = (length) =>
  Array.from({ length }, (_, n) => ({ ...userMessage(`${n}`, `m${n}`), role: n % 2 ? "assistant" : "user" }));
const numbers = (from, to) => Array.from({ length: to - from }, (_, n) => `${from + n}`);

async function chatWith(length, replies = []) {
  const chat = await app.chat(replies);
  await app.post("/v1/chats", { id: chat.id, agent: "support" });
  await app.post(`${chat.path}/transcript`, { messages: history(length) });
  return chat;
}

test("a tab pages back to the start, and keeps what it has loaded through a reconnection", async () => {
  const tab = openSession(app, await chatWith(10), { pageSize: 4 });
  await tab.shows(...numbers(6, 10));
  await Promise.all([tab.loadOlder(), tab.loadOlder()]);
  expect([tab.texts(), tab.view.hasOlder]).toEqual([numbers(2, 10), true]);
  tab.network.open[0].drop();
  await tab.until({ connection: "reconnecting" });
  await tab.until({ connection: "open" });
  expect(tab.texts()).toEqual(numbers(2, 10));
  await tab.loadOlder();
  expect([tab.texts(), tab.view.hasOlder]).toEqual([numbers(0, 10), false]);
});

test("a change that reaches past what is loaded, or races an older page, ends right", async () => {
  const chat = await chatWith(12);
  const change = (...changes) => app.post(`${chat.path}/history`, { changes });
  const tab = openSession(app, chat, { pageSize: 2 });
  await tab.shows("10", "11");
  await change({ op: "truncate", afterId: "m7" });
  await tab.shows("6", "7");
  await change({ op: "remove", id: "m6" }, { op: "remove", id: "m7" });
  await tab.shows("4", "5");

  tab.network.plan(async (real) => {
    const stale = await real();
    await change({ op: "remove", id: "m3" }, { op: "remove", id: "m5" });
    await tab.shows("4");
    return stale;
  });
  await tab.loadOlder();
  expect(tab.texts()).toEqual(["1", "2", "4"]);
});

test("the bytes of a turn, up from its tab and down to another, do not grow with the history", async () => {
  const measure = async (length) => {
    const speaking = gate();
    const chat = await chatWith(length, [["Hello", speaking]]);
    const [a, b] = [1, 2].map(() => openSession(app, chat, { pageSize: 1000 }));
    for (const tab of [a, b]) await tab.shows(...numbers(0, length));
    for (const { network } of [a, b]) Object.assign(network, { sent: [], received: [] });
    await a.say("Hi");
    await b.shows(...numbers(0, length), "Hi", "Hello");
    speaking.open();
    await expect.poll(() => b.options.onFinish).toHaveBeenCalled();
    await b.until({ status: "ready" });
    const bytes = (frames) => JSON.stringify(frames).length;
    return { up: bytes(a.network.sent), down: bytes(b.network.received), requests: a.network.requests.length };
  };
  const [short, long] = [await measure(2), await measure(190)];
  expect(long.up).toBe(short.up);
  expect(long.down).toBeLessThan(short.down + 500); // chunks are merged differently from run to run
  expect(long.requests).toBe(0);
});
