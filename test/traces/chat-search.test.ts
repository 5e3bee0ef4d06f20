import { describe, expect, test } from "vitest";
import { userMessage } from "../harness/stock-client.ts";
import { DRIVERS, traceApp } from "./app.ts";

describe.each(DRIVERS)("chats in the %s store", (driver) => {
  const app = traceApp(driver);
  const found = async (q, options) =>
    (await app.request("GET", `/v1/chats?${new URLSearchParams({ q })}`, options)).body.data.map(({ title }) => title);

  async function saying(text) {
    const chat = await app.chat([["Hello."], ["Hello."]]);
    await chat.send({ messages: [userMessage(text, "first")] });
    return chat;
  }

  test("one is titled by its first message as that stands, unless it is given a title", async () => {
    const chat = await saying(`  Where is\n my ${"very ".repeat(30)}late tent?`);
    const titled = async (title) => {
      expect((await chat.read()).title).toBe(title);
      await expect.poll(() => found(chat.id)).toEqual([title]);
    };
    await titled(`Where is my${" very".repeat(13)}…`);
    await app.call("chats.act", chat.id, { type: "edit", messageId: "first", text: "My stove" });
    await chat.until("idle");
    await app.call("chats.update", chat.id, { title: "Order 1042" });
    await titled("Order 1042");
    await app.call("chats.update", chat.id, { title: null });
    await titled("My stove");
    await app.call("chats.act", chat.id, await chat.undoing());
    await titled(null);
  });

  test("a search finds words of a title, an owner or a tag, in any case and order", async () => {
    const [title, other] = ["ÉCHANGE of 100% wool, Заказ 7", "An exchange of wool"];
    const chat = await saying(title);
    await app.post("/v1/chats", { agent: "support", owner: "Bob", title: other, tags: ["VIP"] });
    await expect.poll(() => found(" WOOL  of ")).toEqual([other, title]);
    for (const q of ["échange", "заказ", "%", '"of 100"', "alice wool"]) expect(await found(q), q).toEqual([title]);
    expect(await found("vip bob")).toEqual([other]);
    for (const q of ['"wool of"', "w_ol", "абвгдеёжзийклмнопрстуфхцчшщъыьэюяéàü".repeat(13)])
      expect(await found(q), q).toEqual([]);
    const token = await app.token({ read: { agents: ["support"] } }, { subject: (await chat.read()).owner });
    expect(await found("wool", { token })).toEqual([title]);
  });
});
