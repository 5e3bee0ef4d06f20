// Schedules, keys, alerts, the audit log and signing in: with a double click, a second tab, and a refusal.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { receiver } from "../alerts/receiver.ts";
import { findChromium } from "../harness/chromium.ts";
import { Shop } from "./shop.ts";

const WEST = { timezoneId: "America/Los_Angeles" };
const button = (within, name) => within.getByRole("button", { name, exact: true });
const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

describe.skipIf(!findChromium())("schedules and settings, in Chromium", () => {
  const shop = new Shop();
  const outside = receiver();
  let page;
  let dialog;
  beforeAll(async () => {
    await shop.start();
    page = await shop.tab(WEST);
    dialog = page.getByRole("dialog");
  });
  // The browser logs each refused or lost request as an error.
  afterEach(async () => {
    await page.unrouteAll();
    expect(shop.problems.splice(0).filter((text) => !text.startsWith("Failed to load"))).toEqual([]);
  });
  afterAll(() => shop.stop());

  const row = (name, within = page) => within.getByRole("row", { name });
  const list = async (path) => (await shop.get(path)).data;
  const named = async (path, name) => (await list(path)).filter((one) => one.name === name);
  const audited = async (action, target) => (await list(`/audit?action=${action}&target=${target}`)).length;
  const schedule = (externalId) => shop.post("/schedules", { task: "usage-report", cron: "0 3 1 1 *", externalId });
  const destination = (name, path) =>
    shop.post("/alerts/destinations", { type: "webhook", name, url: outside.url(path) });

  async function submit(label) {
    await button(dialog, label).dblclick();
    await dialog.waitFor({ state: "detached" });
  }

  async function refused(label, message) {
    await button(dialog, label).click();
    await see(dialog.getByRole("alert"), message);
  }

  /** The server does as it is asked, but no answer arrives, so the person tries again. */
  async function submitAfterLostAnswers(label) {
    await page.route("**/v1/**", async (route) => {
      if (route.request().method() !== "POST") return route.continue();
      await route.fetch();
      await route.abort();
    });
    await refused(label, "No answer came");
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await submit(label);
  }

  test("a schedule is created once, run once, paused, and emptied of its external id", async () => {
    await page.open("/schedules");
    await button(page, "New schedule").dblclick();
    await dialog.getByLabel("Task").selectOption("usage-report");
    await dialog.getByLabel("External id").fill(" tenant-1 ");
    await dialog.getByLabel("Jitter").fill("3M");
    await refused("Create schedule", "reads as months");
    await dialog.getByLabel("Jitter").fill("3m");
    await submitAfterLostAnswers("Create schedule");
    const made = await list("/schedules?externalId=tenant-1");
    expect(made).toMatchObject([{ timezone: WEST.timezoneId, jitterMs: 180_000 }]);
    const read = () => shop.get(`/schedules/${made[0].id}`);

    await button(row("tenant-1"), "Run now").click();
    await submit("Run now");
    await page.waitForURL(/runs\/run_/);
    expect(await audited("schedule.run", made[0].id)).toBe(1);
    await page.goBack();
    await row("tenant-1")
      .locator(`time[datetime="${(await read()).lastRun}"]`)
      .waitFor();

    await button(row("tenant-1"), "Pause").dblclick({ delay: 100 });
    await see(row("tenant-1"), "Paused");
    await button(row("tenant-1"), "Edit").click();
    await dialog.getByLabel("External id").clear();
    await dialog.getByLabel("Jitter").clear();
    await submit("Save schedule");
    expect(await read()).toMatchObject({ active: false, externalId: null, jitterMs: 0 });
  });

  test("a form does not overwrite what another tab saved, and says if that tab deleted it", async () => {
    const [{ id }, hook] = [await schedule("tenant-2"), await destination("Contested", "/contested")];
    for (const [url, path, name, field, save, theirs] of [
      ["/schedules", `/schedules/${id}`, "tenant-2", "External id", "Save schedule", { cron: "0 5 1 1 *" }],
      [
        "/settings?tab=alerts",
        `/alerts/destinations/${hook.id}`,
        "Contested",
        "Name",
        "Save destination",
        { tags: ["vip"] },
      ],
    ]) {
      await page.open(url);
      await button(row(name), "Edit").click();
      await dialog.getByLabel(field).fill("mine");
      const saved = await shop.call("PATCH", path, theirs);
      await refused(save, "Someone has changed this");
      await refused(save, "Someone has changed this");
      expect(await shop.get(path)).toEqual(saved);
      expect(await dialog.getByLabel(field).inputValue()).toBe("mine");

      await button(dialog, "Cancel").click();
      await button(row(name), "Edit").click();
      await dialog.getByLabel(field).fill(`${name} again`);
      await submit(save);
      expect(await shop.get(path)).toMatchObject(theirs);

      await button(row(`${name} again`), "Edit").click();
      await shop.call("DELETE", path);
      await refused(save, "was deleted");
    }
  });

  test("a button under the pointer does what it said, whatever another tab has done", async () => {
    const { id } = await schedule("tenant-3");
    await page.open("/schedules?externalId=tenant-3");
    await button(row("tenant-3"), "Pause").hover();
    const place = await button(row("tenant-3"), "Pause").boundingBox();
    await shop.call("PATCH", `/schedules/${id}`, { active: false });
    await page.evaluate(() => dispatchEvent(new Event("visibilitychange")));
    await see(row("tenant-3"), "Paused");
    expect(await button(row("tenant-3"), "Pause").boundingBox()).toEqual(place);
    await button(row("tenant-3"), "Pause").click();
    await see(page, "Paused the schedule");
    expect((await shop.get(`/schedules/${id}`)).active).toBe(false);
  });

  test("a schedule is deleted once, and its run's link says so", async () => {
    const { id } = await schedule("tenant-4");
    const run = await shop.post(`/schedules/${id}/run`);
    await page.open("/schedules");
    await button(row("tenant-4"), "Delete").click();
    await submit("Delete schedule");
    expect(await audited("schedule.delete", id)).toBe(1);
    await page.open(`/runs/${run.id}`);
    await page.getByRole("link", { name: id.slice(0, 14) }).click();
    await see(page, `The schedule ${id.slice(0, 14)} was deleted`);
  });

  test("a key is made once, works after a lost answer, and is found in the audit log", async () => {
    await page.open("/settings");
    await button(page, "New key").click();
    await dialog.getByLabel("Name").fill(" reports ");
    await dialog.getByLabel("Expires in").fill("3M");
    await refused("Create key", "reads as months");
    await dialog.getByLabel("Expires in").fill("90d");
    await submitAfterLostAnswers("Create key");
    const key = await page.getByRole("figure", { name: "Key reports" }).locator("pre").textContent();
    expect((await fetch(`${shop.url}/v1/runs`, { headers: { authorization: `Bearer ${key}` } })).status).toBe(200);
    const [{ id }, ...others] = await named("/keys", "reports");
    expect(others).toEqual([]);

    await button(page, "New key").click();
    await dialog.getByLabel("Name").fill("Reports");
    await refused("Create key", "already a key named");
    await dialog.getByLabel("Name").fill("other");
    await submit("Create key");
    expect(await page.getByRole("figure").count()).toBe(2);

    await button(row("reports"), "Revoke").click();
    const { revokedAt } = await shop.call("DELETE", `/keys/${id}`);
    await submit("Revoke key");
    await see(row("reports"), "Revoked");
    expect(await named("/keys", "reports")).toMatchObject([{ revokedAt }]);

    await button(page, "Audit log").click();
    await page.getByRole("searchbox", { name: "Search" }).fill("REPORTS revoke");
    await expect.poll(() => page.locator("tbody code").allTextContents()).toEqual(["key.revoke", "key.revoke"]);
  });

  test("a destination is made once, shows its state, and holds an alert whose link opens the run", async () => {
    await page.open("/settings?tab=alerts");
    await button(page, "New destination").click();
    await dialog.getByLabel("Name").fill("On call");
    await dialog.getByLabel("Type").selectOption("webhook");
    await dialog.getByLabel("URL").fill("nowhere");
    await refused("Add destination", "full https URL");
    await dialog.getByLabel("URL").fill(outside.url("/broken"));
    await dialog.getByText("Only for some").click();
    await dialog.getByLabel("Tags").fill("never");
    await submitAfterLostAnswers("Add destination");
    const [{ id }, ...others] = await named("/alerts/destinations", "On call");
    expect(others).toEqual([]);

    await button(row("On call"), "Send a test").dblclick();
    await see(page, "The test was not delivered");
    await see(row("On call"), "Failing");
    expect(outside.bodies("/broken")).toHaveLength(1);
    await button(row("On call"), "Edit").click();
    await dialog.getByLabel("URL").fill(outside.url("/mended"));
    await dialog.getByText("Only for some").click();
    await dialog.getByLabel("Tags").clear();
    await submit("Save destination");
    await see(row("On call"), "Active");
    await button(row("On call"), "Rotate the secret").click();
    await submit("Rotate secret");
    expect(await audited("alert.rotate", id)).toBe(1);

    await button(row("On call"), "Pause").dblclick({ delay: 100 });
    await see(row("On call"), "Paused");
    await shop.finish("sync-inventory", { broken: "No supplier" });
    await see(row("On call"), /\d held/);
    expect(outside.bodies("/mended")).toEqual([]);
    await button(row("On call"), "Resume").dblclick({ delay: 100 });
    await expect.poll(() => outside.bodies("/mended")).not.toEqual([]);

    await button(row("On call"), "Delete").click();
    await submit("Delete destination");
    expect(await audited("alert.delete", id)).toBe(1);
    await page.goto(outside.bodies("/mended")[0].data.incidents[0].url);
    await see(page, "No supplier");
  });

  test("a button that the server refuses says why, and changes nothing", async () => {
    const [{ id }, hook] = [await schedule("tenant-5"), await destination("Doomed", "/doomed")];
    for (const [url, path, name] of [
      ["/schedules", `/schedules/${id}`, "tenant-5"],
      ["/settings?tab=alerts", `/alerts/destinations/${hook.id}`, "Doomed"],
    ]) {
      await page.open(url);
      await button(row(name), "Pause").waitFor();
      await page.route("**/v1/**", async (route) => {
        if (route.request().method() === "PATCH") await shop.call("DELETE", path);
        await route.continue();
      });
      await button(row(name), "Pause").click();
      await see(page.getByRole("status"), "was deleted");
      await page.unrouteAll({ behavior: "ignoreErrors" });
    }
  });

  test("on a phone, each table keeps its state, and every button is in view", async () => {
    await Promise.all([
      schedule("a-tenant-with-a-long-name"),
      shop.post("/keys", { name: "the-nightly-export-job", role: "operator", expiresIn: "90d" }),
      shop.post(`/alerts/destinations/${(await destination("Payments team on call", "/broken")).id}/test`),
    ]);
    const phone = await shop.tab({ ...WEST, viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true });
    for (const [url, name, texts] of [
      ["/schedules", "a-tenant-with", ["Active", "Next"]],
      ["/settings", "the-nightly", ["Active", "Operator", "Ends"]],
      ["/settings?tab=alerts", "Payments team", ["Failing", "500"]],
      ["/settings?tab=audit", "key.create", [/operator · key_/]],
    ]) {
      await phone.open(url);
      for (const text of texts) await see(row(name, phone), text);
      const overflows = () =>
        [...document.querySelectorAll(".table, td, .status, .narrow")].some((box) => box.scrollWidth > box.clientWidth);
      expect.soft(await phone.evaluate(overflows), url).toBe(false);
    }
    await phone.context().close();
  });

  test("a sign-in link that was used says so, whether or not the browser is signed in", async () => {
    const { url } = await shop.post("/auth/links", { next: "/ops/dashboard/schedules" });
    const other = await shop.tab({ ...WEST, key: null });
    await other.goto(url);
    await other.getByRole("heading", { name: "Schedules" }).waitFor();
    await other.goto(url);
    await see(other, "This sign-in link has already been used. You are still signed in as secret key.");
    await button(other, "Sign out").dblclick();
    await other.getByLabel("Key").waitFor();

    await other.goto(url.slice(0, -9));
    await see(other, "This sign-in link is incomplete");
    await other.goto(url);
    await see(other.getByRole("alert"), "This sign-in link has already been used.");
    expect((await (await fetch(url)).json()).error.message).toMatch(/has already been used/);

    const { id, key } = await shop.post("/keys", { name: "late", role: "viewer" });
    await other.getByLabel("Key").fill(key);
    await button(other, "Sign in").dblclick();
    await other.getByRole("heading", { name: "Schedules" }).waitFor();
    expect(other.url()).toBe(`${shop.url}/dashboard/schedules`);
    expect((await list("/audit?action=session")).filter(({ keyId }) => keyId === id)).toHaveLength(1);
  });
});
