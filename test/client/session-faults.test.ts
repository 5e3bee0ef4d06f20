import { afterEach, expect, test, vi } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { loseAnswer, Network, once } from "../harness/network.ts";
import { openSession } from "../harness/session.ts";
import { callTool, gate, reasoning } from "../harness/world.ts";

const app = sharedApp();
afterEach(() => void vi.useRealTimers());

async function opened(replies, settings) {
  const chat = await app.chat(replies);
  const tab = openSession(app, chat, settings);
  await tab.until({ connection: "open" });
  return { chat, tab };
}

test("wherever the socket drops, in a reply or its continuation, the tab ends with what is stored", async () => {
  for (let skip = 0, fired = true; fired; skip += 8) {
    const drops = Array.from({ length: 8 }, async (_, offset) => {
      const chat = await app.chat([[reasoning("Hm"), "Sure. ", callTool("refund", { amount: 5 })], "Done."]);
      const network = new Network();
      network.dropsAt = once(() => true, skip + offset);
      const tab = openSession(app, chat, { network });
      expect(await tab.say("Go")).toBe(true);
      expect(await tab.answerApproval({ id: (await tab.approval()).id, approved: true })).toBe(true);
      await tab.settles("Go", "Sure. Done.");
      expect(tab.options.onError).not.toHaveBeenCalled();
      expect([chat.prompts().length, chat.effects().length]).toEqual([2, 1]);
      return network.dropsAt.fired ?? false;
    });
    fired = (await Promise.all(drops)).every(Boolean);
    expect(fired || skip >= 16).toBe(true);
  }
});

test("what is done while offline is sent in order on reconnecting, even if the person has left the chat", async () => {
  const { chat, tab } = await opened(["1", "2"]);
  tab.network.disconnect();
  const sent = Promise.all([tab.say("a"), tab.say("b")]);
  await tab.until({ connection: "reconnecting", status: "submitted", queued: [{ role: "user" }], error: undefined });
  tab.leave();
  tab.network.down = false;
  expect(await sent).toEqual([true, true]);
  await openSession(app, chat).settles("a", "1", "b", "2");
  expect(tab.network.open).toEqual([]);
});

test("an action or an approval whose answer is lost takes effect once", async () => {
  const { chat, tab } = await opened(["1", "2", callTool("refund", { amount: 5 }), "Done"]);
  await Promise.all([tab.say("a"), tab.say("b")]);
  await tab.settles("a", "1", "b", "2");
  tab.network.dropsAt = once(({ type }) => type === "result");
  expect(await tab.change({ type: "undo" })).toBe(true);
  await tab.settles("a", "1");

  await tab.say("c");
  tab.network.plan(loseAnswer);
  expect(await tab.answerApproval({ id: (await tab.approval()).id, approved: true })).toBe(true);
  await tab.settles("a", "1", "c", "Done");
  expect(chat.effects("refund")).toHaveLength(1);
});

test("a stop that an outage has delayed does not stop a later turn", async () => {
  const first = gate();
  const { chat, tab } = await opened([
    ["1", first],
    ["2", gate()],
  ]);
  await Promise.all([tab.say("a"), tab.say("b")]);
  await tab.shows("a", "1");
  tab.network.disconnect();
  const stopping = tab.stop();
  first.open();
  await expect.poll(() => chat.prompts()).toHaveLength(2);
  tab.network.down = false;
  await stopping;
  await tab.shows("a", "1", "b", "2");
  expect(await chat.read()).toMatchObject({ status: "running" });
});

test("a quiet socket is kept by a ping, and one that died with no close frame is replaced", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const { chat, tab } = await opened(["1", "2"]);
  await tab.say("a");
  await tab.settles("a", "1");
  await chat.evict();
  tab.network.received = [];
  vi.advanceTimersByTime(15_000);
  await expect.poll(() => tab.network.received).toContain("pong");
  vi.advanceTimersByTime(20_000);
  expect(tab.network.open).toEqual([tab.network.sockets[0]]);

  tab.network.open[0].dead = true;
  const hanging = gate();
  tab.network.plan((_, { signal }) => {
    hanging.pass();
    return new Promise((_, reject) => signal.addEventListener("abort", reject));
  });
  const sent = Promise.all([tab.stop(), tab.say("b")]);
  await hanging.reached;
  vi.advanceTimersByTime(30_000);
  expect(await sent).toEqual([true, true]);
  await tab.settles("a", "1", "b", "2");
  tab.leave();
  expect(vi.getTimerCount()).toBe(0);
});

test("an expired token is renewed, and a token function that fails is asked again", async () => {
  const chat = await app.chat(["1", "2"]);
  const token = vi.fn(() => app.token(chat.scopes, { subject: "alice" }));
  token.mockRejectedValueOnce(new Error("Offline"));
  const tab = openSession(app, chat, { token });
  const fixed = openSession(app, chat, { token: await app.token(chat.scopes) });
  await tab.say("a");
  await fixed.settles("a", "1");
  await tab.settles("a", "1");
  await app.advance(2 * 3_600_000);
  expect(await tab.say("b")).toBe(true);
  await tab.settles("a", "1", "b", "2");
  expect(token).toHaveBeenCalledTimes(3);
  await fixed.until({ connection: "closed", error: expect.objectContaining({ code: "token_expired" }) });
});

test("on a refusal it says why and stops trying, and keeps what was typed", async () => {
  const chat = await app.chat([]);
  const tab = openSession(app, chat, { token: await app.token({ read: { chats: ["other"] } }) });
  expect(await tab.say("Hi")).toBe(false);
  expect(tab.view).toMatchObject({ connection: "closed", status: "error", unsent: [{ role: "user" }] });
  expect(tab.view.error).toMatchObject({ code: "forbidden", status: 403 });
  expect([tab.network.sockets.length, tab.options.onError.mock.calls.length]).toEqual([1, 1]);
});

test("a chat that is erased in mid-reply leaves the tab, which says so, as does a tab that opens later", async () => {
  const { chat, tab } = await opened([["Secret", gate()]]);
  await tab.say("Hi");
  await tab.shows("Hi", "Secret");
  await app.request("DELETE", chat.path);
  const erased = { connection: "closed", messages: [], error: expect.objectContaining({ code: "chat_erased" }) };
  for (const session of [tab, openSession(app, chat)]) {
    await session.until(erased);
    expect(session.network.sockets).toHaveLength(1);
  }
});
