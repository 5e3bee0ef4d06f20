// The Tenants pages, in an app with budgets: with a double click, a second tab, and a refusal.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { findChromium } from "../harness/chromium.ts";
import { Shop, until } from "./shop.ts";

const WEST = { timezoneId: "America/Los_Angeles" };
const ODD = "Ødegård & Co/50%";
const button = (within, name) => within.getByRole("button", { name, exact: true });
const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
const row = (within, name) => within.getByRole("row", { name });

describe.skipIf(!findChromium())("tenants, in Chromium", () => {
  const shop = new Shop();
  let page;
  let dialog;
  const ask = (tenant, owner) => shop.chat(["What is your returns policy?"], { tenant, owner });
  const budget = () => shop.get("/tenants/acme/budget");
  const erasures = async () => (await shop.get("/audit?action=erasure")).data;

  beforeAll(async () => {
    await shop.start({ bindings: { BUDGETS: { tenant: { usd: 50, per: "month" } } } });
    await Promise.all([
      ask("acme", "ann"),
      ask("acme", "bob"),
      ask(ODD, "cy"),
      shop.finish("send-receipt", { orderId: "7" }, { tenant: "acme" }),
    ]);
    await until(async () => (await shop.get("/usage")).data[0].calls >= 4);
    page = await shop.tab(WEST);
    dialog = page.getByRole("dialog");
  });
  // The browser logs each refused request as an error.
  afterEach(() => expect(shop.problems.splice(0).filter((text) => !text.startsWith("Failed to load"))).toEqual([]));
  afterAll(() => shop.stop());

  async function refused(label, message) {
    await button(dialog, label).click();
    await see(dialog.getByRole("alert"), message);
  }

  async function submit(label) {
    await button(dialog, label).dblclick();
    await dialog.waitFor({ state: "detached" });
  }

  test("the list leads to a tenant's spending by model and person, in the browser's own days", async () => {
    await page.open("/tenants");
    await see(row(page, "acme"), /\$0\.0\d*[1-9]\d* of \$50\.00/);
    await page.getByRole("link", { name: ODD }).click();
    await page.getByRole("heading", { name: ODD }).waitFor();
    await row(page, "cy").waitFor();

    // It is already tomorrow in UTC, and for the budget.
    const evening = await shop.tab(WEST);
    await evening.clock.setFixedTime("2027-03-03T04:00:00Z");
    const asked = [];
    evening.on("request", (request) => asked.push(Object.fromEntries(new URL(request.url()).searchParams)));
    await evening.open("/tenants/acme?range=7d");
    await expect
      .poll(() => asked)
      .toEqual(
        expect.arrayContaining([
          { tenant: "acme", groupBy: "day,model", from: "2027-02-24", timezone: WEST.timezoneId },
          { tenant: "acme", groupBy: "day", from: "2027-02-01", timezone: "UTC" },
        ]),
      );
    await evening.context().close();

    await page.open("/tenants/acme");
    for (const name of ["acme-large", "acme-small", "ann", "bob", "Nobody, or erased"]) await row(page, name).waitFor();
    for (const name of ["Spend against budget", "Spend by day"]) await page.getByRole("img", { name }).waitFor();
  });

  test("a budget is edited once, a bad one is refused, and a second tab's change is not overwritten", async () => {
    await button(page, "Edit budget").click();
    await dialog.getByLabel("US dollars").fill("-5");
    await refused("Save", "usd");
    await dialog.getByLabel("US dollars").fill("12.5");
    await dialog.getByLabel("Per").selectOption("week");
    await dialog.getByLabel("Time zone").fill("Mars/Olympus");
    await refused("Save", "time zone");
    await dialog.getByLabel("Time zone").fill(" America/New_York ");
    await submit("Save");
    expect(await budget()).toMatchObject({ usd: 12.5, per: "week", timeZone: "America/New_York" });
    expect((await shop.get("/audit?action=budget.set")).data.filter(({ outcome }) => outcome === "done")).toHaveLength(
      1,
    );
    await see(page, "Spent this week");

    await button(page, "Edit budget").click();
    const other = await shop.tab(WEST);
    await other.open("/tenants/acme");
    await button(other, "Use the default").click();
    await button(other, "Remove").dblclick();
    await see(other, "The app's default");
    await refused("Save", "Someone has changed this budget");
    await button(dialog, "Cancel").click();
    expect(await budget()).toMatchObject({ usd: 50, source: "default" });
    await other.context().close();
  });

  test("a viewer is offered no change", async () => {
    const viewer = await shop.tab({ key: (await shop.post("/keys", { name: "finance", role: "viewer" })).key });
    await viewer.open("/tenants/acme");
    await Promise.all([see(viewer, "The app's default"), row(viewer, "ann").waitFor()]);
    expect(await viewer.getByRole("button", { name: /Erase|budget/ }).count()).toBe(0);
    await viewer.context().close();
  });

  test("a person and then the tenant are erased, once their name is typed", async () => {
    const owners = async () => (await shop.get("/chats")).data.map(({ owner }) => owner).sort();
    await button(page, "Erase ann").click();
    await dialog.getByLabel("Type ann to confirm").fill("ann");
    await submit("Erase for good");
    await see(page, "Erased all that began up to");
    expect(await owners()).toEqual(["bob", "cy"]);

    await button(page, "Erase").click();
    await dialog.getByLabel("Type acme to confirm").fill("acne");
    await refused("Erase for good", "Nothing was erased");
    expect(await erasures()).toHaveLength(1);
    await dialog.getByLabel("Type acme to confirm").fill(" Acme ");
    await submit("Erase for good");
    await page.getByRole("progressbar", { name: "Erasing" }).waitFor();
    await page.reload();
    await see(page, "Erased all that began up to");
    expect(await page.getByRole("region", { name: "Erasure of this tenant" }).textContent()).toMatch(/Chats1Runs1/);
    expect(await erasures()).toHaveLength(2);
    expect(await owners()).toEqual(["cy"]);
  });
});
