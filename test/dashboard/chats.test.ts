// The pages of approvals and sessions: with a double click, after someone else has changed things, and when refused.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { findChromium } from "../harness/chromium.ts";
import { button, changesFrom, pin, refused, SIZES, see, WEST } from "./chat-pages.ts";
import { Shop, until } from "./shop.ts";

describe.skipIf(!findChromium())("approvals and sessions, in Chromium", () => {
  const shop = new Shop();
  let page;
  beforeAll(async () => {
    await shop.start();
    page = await shop.tab(WEST);
  });
  afterEach(() => expect(shop.problems.splice(0).filter((text) => !/status of 4\d\d/.test(text))).toEqual([]));
  afterAll(() => shop.stop());

  const card = (amount) => page.getByRole("article").filter({ hasText: `"amount": ${amount}` });
  const answer = ({ runId, id }, body) => shop.post(`/runs/${runId}/approvals/${id}`, body);
  const listed = (runId) => until(async () => (await shop.get(`/approvals?runId=${runId}`)).data[0]);
  const payment = async (amount) => listed(await shop.trigger("pay-supplier", { amount }));
  const paid = async ({ runId }) => (await until(async () => (await shop.get(`/runs/${runId}`)).output)).paid;

  test.each(Object.keys(SIZES))(
    "on a %s, no card of the inbox moves when another is answered, ends or arrives",
    async (size) => {
      await page.setViewportSize(SIZES[size]);
      const base = size === "phone" ? 100 : 200;
      const wanted = await payment(base + 16);
      const [erased, theirs, mine] = [await payment(base + 1), await payment(base + 2), await payment(base + 3)];
      await page.open("/approvals");
      await card(base + 16)
        .getByLabel("Reason")
        .fill("Checked");
      const approve = button(card(base + 16), "Approve");
      const stayed = await pin(approve);

      await answer(theirs, { approved: false, reason: "Not ours. ".repeat(40) });
      await shop.call("DELETE", `/runs/${erased.runId}`);
      await button(card(base + 3), "Approve").dispatchEvent("click");
      const late = await payment(base + 20);
      await see(card(base + 2), /Denied by operator.*Not ours/);
      await see(card(base + 1), "It is no longer waiting.");
      await see(card(base + 3), /Approved by/);
      await button(page, "Show 1 new").waitFor();
      await stayed();

      await refused(page, () => approve.click());
      const changes = changesFrom(page);
      await approve.dblclick();
      await see(card(base + 16), /Approved by.*Checked/);
      expect([changes, await paid(wanted), await paid(mine)]).toEqual([[wanted.id], true, true]);

      await until(async () => (await shop.get("/approvals")).data.length === 1);
      await button(page, "Show 1 new").click();
      await button(card(base + 20), "Deny").click();
      expect(await paid(late)).toBe(false);
    },
  );

  test("an answer after someone else's is refused, as is one to a question that has been asked again", async () => {
    const approval = await payment(301);
    await page.open("/approvals");
    await button(card(301), "Approve").waitFor();
    const answerFirst = async (route) => {
      await answer(approval, { approved: false });
      await route.fallback();
    };
    await page.route(`**/approvals/${approval.id}`, answerFirst, { times: 1 });
    await button(card(301), "Approve").click();
    await see(page, "already denied");
    await see(card(301), /Denied by/);

    const first = await payment(302);
    await shop.post(`/runs/${first.runId}/cancel`);
    await shop.post(`/runs/${first.runId}/retry`, {});
    const [again] = await until(async () => {
      const { pendingApprovals } = await shop.get(`/runs/${first.runId}`);
      return pendingApprovals.length > 0 && pendingApprovals;
    });
    await expect(answer(first, { approved: true, requestedAt: first.requestedAt })).rejects.toThrow(/asked again/);
    await answer(again, { approved: false, requestedAt: again.requestedAt });
  });

  test("on a run's page, an approval that expires or arrives moves no other", async () => {
    await page.setViewportSize(SIZES.desktop);
    const runId = await shop.trigger("pay-several");
    const pending = async (amount) =>
      (await shop.get(`/runs/${runId}`)).pendingApprovals.find(({ input }) => input.amount === amount);
    const expiring = await until(() => pending(220));
    await answer(await until(() => pending(15)), { approved: true });
    await until(() => pending(16));
    await page.open(`/runs/${runId}`);
    const stayed = await pin(button(card(16), "Approve"));
    await shop.outside({ skew: 2 * 3_600_000 });
    // Any answer makes the run look at its clock.
    await expect(answer(expiring, { approved: true })).rejects.toThrow(/expired/);
    await see(card(220), /Expired .*before anyone answered/);
    await card(221).waitFor();
    await stayed();
    await button(page, "Clear answered").click();
    await card(220).waitFor({ state: "detached" });
    await shop.post(`/runs/${runId}/cancel`);
  });

  test.each(Object.keys(SIZES))("on a %s, a session's card stays in its place, and says who answered", async (size) => {
    await page.setViewportSize(SIZES[size]);
    const id = await shop.chat(["Please refund order 1042"]);
    await page.open(`/sessions/${id}`);
    const stayed = await pin(card(249).locator("footer"));
    await shop.post(`/chats/${id}/messages`, { text: "Refund order 1043 instead", reply: true });
    await see(card(249), /Superseded/);
    await button(card(249), "Approve").waitFor();
    await stayed();
    await button(card(249), "Approve").dblclick();
    await see(page, "on its way back to your card");
    expect((await shop.outside()).effects).not.toContain("refund 1042");
  });

  test("a session is found by its first message, closed and erased, and its page then says so in every tab", async () => {
    await page.setViewportSize(SIZES.desktop);
    const title = "Say: my <b>kayak</b> leaks";
    const id = await shop.chat([title]);
    await until(async () => (await shop.get("/chats?q=kayak")).data.length);
    await page.open("/sessions");
    await see(page, "Please refund order 1042");
    await page.getByLabel("Search", { exact: true }).fill(" LEAKS kayak ");
    await page.getByText("Please refund order 1042").first().waitFor({ state: "detached" });
    await page.getByRole("link", { name: title }).click();
    await page.getByRole("heading", { name: title }).waitFor();
    const other = await shop.tab(WEST);
    await other.open(`/sessions/${id}`);

    const dialog = page.getByRole("dialog");
    await button(page, "Close session").dblclick();
    await refused(page, () => button(dialog, "Close session").click());
    await shop.post(`/chats/${id}/close`);
    const changes = changesFrom(page);
    await button(dialog, "Close session").dblclick();
    await see(page, "Closed the session");
    expect(changes).toEqual(["close"]);

    await button(page, "Erase").dblclick();
    await refused(page, () => button(dialog, "Erase session").click());
    changes.length = 0;
    await button(dialog, "Erase session").dblclick();
    await see(page, "Erased the session");
    expect(changes).toEqual([id]);
    await page.open(`/sessions/${id}`);
    for (const tab of [page, other]) {
      await see(tab, "It has expired, or was deleted.");
      expect([await tab.getByText("kayak").count(), await button(tab, "Erase").count()]).toEqual([0, 0]);
    }
    await other.context().close();
  });

  test("a stop hits only the turn that was shown, and is harmless after someone else's", async () => {
    await shop.outside({ stalled: true });
    const id = await shop.chat([]);
    const ask = () => shop.post(`/chats/${id}/messages`, { text: "Where is 1042?", reply: true });
    await ask();
    await page.open(`/sessions/${id}`);
    await refused(page, () => button(page, "Stop").click());

    const moveOn = (route) =>
      shop
        .post(`/chats/${id}/stop`)
        .then(ask)
        .then(() => route.fallback());
    await page.route("**/stop", moveOn, { times: 1 });
    await button(page, "Stop").click();
    await see(page, "Nothing was stopped");
    expect((await shop.get(`/chats/${id}`)).status).toBe("running");

    await page.reload();
    const stopFirst = (route) => shop.post(`/chats/${id}/stop`).then(() => route.fallback());
    await page.route("**/stop", stopFirst, { times: 1 });
    const changes = changesFrom(page);
    await button(page, "Stop").dblclick();
    await see(page, "Stopped the turn");
    expect([changes, (await shop.get(`/chats/${id}`)).status]).toEqual([["stop"], "idle"]);
    await shop.outside({ stalled: false });
  });

  test("the playground sends once on a double click, and keeps a message that is refused", async () => {
    await page.open("/playground?chat=tried");
    const message = page.getByRole("textbox", { name: "Message" });
    await message.fill("Say: Hello");
    await button(page, "Send").dblclick();
    await see(page, /^Hello$/);
    await shop.post("/chats/tried/close");
    await message.fill("Say: Again");
    await button(page, "Send").click();
    await see(page, "is closed");
    expect([await message.inputValue(), (await shop.get("/chats/tried/messages")).data.length]).toEqual([
      "Say: Again",
      2,
    ]);
  });
});
