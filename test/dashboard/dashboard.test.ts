import { readFileSync } from "node:fs";
import axe from "axe-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import built from "../../src/dashboard/built.js";
import { findChromium } from "../harness/chromium.ts";
import { TEST_WORKER } from "../harness/setup.ts";
import { SECRET, Shop } from "./shop.ts";
import { prepareTour, visit } from "./tour.ts";

const PHONE = { width: 390, height: 844 };

const button = (within, name) => within.getByRole("button", { name, exact: true });
const see = (within, text) => within.getByText(text).first().waitFor();

async function expectAccessible(page) {
  if (!(await page.evaluate("!!window.axe"))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const found = serious.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => [id, html, failureSummary]));
  expect.soft(found, page.url()).toEqual([]);
}

test("an app that does not import the dashboard carries none of it", () => {
  expect(readFileSync(TEST_WORKER, "utf8")).not.toContain("src/dashboard");
  expect(readFileSync(TEST_WORKER, "utf8")).not.toContain(built.script);
});

describe.skipIf(!findChromium())("the dashboard, under a basePath, in Chromium", () => {
  const shop = new Shop();
  let tour;
  let page;
  beforeAll(async () => {
    await shop.start();
    [tour, page] = await Promise.all([prepareTour(shop), shop.tab()]);
  });
  afterEach(() => expect(shop.problems.splice(0)).toEqual([]));
  afterAll(() => shop.stop());

  /** The browser logs each refused request as an error. */
  const expectRefusals = (status) =>
    expect(new Set(shop.problems.splice(0).map((text) => text.match(/status of (\d+)/)?.[1]))).toEqual(
      new Set([status]),
    );

  test("is served with a strict policy, and its files are cached for ever", async () => {
    const { headers } = await fetch(`${shop.url}/dashboard/runs/anything`);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(headers.get("content-security-policy")).not.toMatch(/unsafe|\*|data:|https?:/);
    expect(headers.get("cache-control")).toBe("no-cache");
    const asset = (name, init) => fetch(`${shop.url}/dashboard/assets/${name}`, init);
    expect((await asset(built.script)).headers.get("cache-control")).toContain("immutable");
    expect((await asset("constructor")).status).toBe(404);
    expect((await asset(built.script, { method: "POST" })).status).toBe(405);
  });

  test("the first page weighs under 250 KiB, gzipped", async () => {
    await visit(page, tour.overview);
    await page.locator("canvas").first().waitFor();
    const { files, bytes } = await shop.weigh(page);
    expect(files.join()).toMatch(/overview.*woff2|woff2.*overview/);
    expect(bytes).toBeLessThan(250 * 1024);
  });

  test("every page shows its data, has no serious axe finding, and fits a phone", async () => {
    for (const [index, stop] of Object.values(tour).entries()) {
      await page.emulateMedia({ colorScheme: index % 2 ? "dark" : "light" });
      await visit(page, stop);
      await expectAccessible(page);
    }
    await page.setViewportSize(PHONE);
    const spills = () =>
      [...document.querySelectorAll("html, .page-body")].some((box) => box.scrollWidth > box.clientWidth);
    for (const stop of Object.values(tour)) {
      await visit(page, stop);
      expect(await page.evaluate(spills), stop[0]).toBe(false);
    }
    await page.setViewportSize({ width: 1440, height: 900 });
  });

  test("someone signs in on a phone, and approves a refund", async () => {
    const { key } = await shop.post("/keys", { name: "night-shift", role: "approver" });
    const phone = await shop.tab({ key: null, viewport: PHONE });
    await phone.open("/approvals");
    await phone.getByLabel("Key").fill("not-the-key");
    await button(phone, "Sign in").click();
    await phone.getByRole("alert").waitFor();
    await expectAccessible(phone);
    expectRefusals("401");
    await phone.getByLabel("Key").fill(` ${key} `);
    await phone.keyboard.press("Enter");

    const refund = phone.getByRole("article", { name: "Approval of refund" });
    expect(JSON.parse(await refund.locator("pre").textContent())).toEqual({
      orderId: "1042",
      amount: 249,
      reason: "Arrived with a torn flysheet",
    });
    await expectAccessible(phone);
    await visit(page, tour.session);
    await refund.getByLabel("Reason").fill("Saw the photo");
    await button(refund, "Approve").dblclick();

    await see(page, "on its way back to your card");
    expect((await shop.outside()).effects.filter((name) => name.startsWith("refund"))).toEqual(["refund 1042"]);
    await phone.getByRole("button", { name: "Approved" }).click();
    await see(phone, /night-shift.*Saw the photo/);

    // The role answers approvals, and is offered nothing else that changes anything.
    await visit(phone, tour.run);
    expect(await phone.locator(".page-head button").count()).toBe(0);
    await button(phone, "Menu").click();
    expect(await phone.getByRole("navigation").getByRole("link").allTextContents()).not.toContain("Playground");
    await button(phone, "Sign out").click();
    await see(phone, "Sign in to the dashboard");
    await phone.context().close();
    expectRefusals("401");
  });

  test("an approval shows all of what would execute, and is denied with a reason", async () => {
    await page.open("/approvals");
    await see(page, "Northfell Textiles");
    const id = await shop.trigger("pay-supplier", { memo: "x".repeat(17_000), account: "\u202eGB-1234" });
    await button(page, "Show 1 new").click();
    const card = page.getByRole("article").filter({ hasText: id.slice(0, 12) });
    await see(card, '"\\u{202e}GB-1234"'); // past where the trace store's copy is cut
    await card.getByLabel("Reason").fill("Unknown account");
    await button(card, "Deny").click();
    await expect.poll(async () => (await shop.get(`/runs/${id}`)).output).toEqual({ paid: false });
    await expect
      .poll(async () => (await shop.get(`/approvals?status=denied&runId=${id}`)).data)
      .toMatchObject([{ reason: "Unknown account" }]);
  });

  test("someone finds a held run, compares its paths, and resumes it. A double click does that, or a cancel, once", async () => {
    const id = tour["held-run"][0].split("/").at(-1);
    await page.open("/");
    await page.getByRole("link", { name: "1 run of take-back is held" }).click();
    const items = (name) => page.getByRole("region", { name }).getByRole("listitem").allTextContents();
    const shared = ["1 earlier call", "check-policy", "print-label", "inspect"];
    await expect.poll(() => items("Recorded")).toEqual([...shared, 'step "credit"', "notify"]);
    expect(await items("Asked for now")).toEqual([...shared, 'step "send-credit"']);

    const posts = [];
    const count = (request) =>
      request.method() === "POST" && /resume|cancel/.test(request.url()) && posts.push(request.url().split("/").at(-1));
    page.on("request", count);
    await button(page, "Resume").click();
    await button(page, "Resume run").dblclick();
    await expect.poll(async () => (await shop.get(`/runs/${id}`)).status).toBe("COMPLETED");
    await page.getByRole("region", { name: "Recorded" }).waitFor({ state: "detached" });

    const other = await shop.hold();
    await page.open(`/runs/${other}`);
    await button(page, "Cancel").click();
    await button(page, "Cancel run").dblclick();
    await see(page, "Canceled the run");
    expect((await shop.get(`/runs/${other}`)).status).toBe("CANCELED");
    page.off("request", count);
    expect(posts).toEqual(["resume", "cancel"]);
  });

  test("someone forks a run from a step, after a typo, and the fork links back to it", async () => {
    const id = tour["held-run"][0].split("/").at(-1);
    await page.open(`/runs/${id}`);
    await button(page, "Fork").click();
    const dialog = page.getByRole("dialog");
    await expect.poll(() => dialog.locator("option").allTextContents()).toContain("inspect#0");
    await dialog.getByLabel("From step").fill("inspekt");
    await button(dialog, "Start a fork").click();
    await see(dialog, "no call with the name or key");
    await expect.poll(() => shop.problems.splice(0)).toEqual([expect.stringContaining("400")]);
    await expectAccessible(page);
    await dialog.getByLabel("From step").fill(" inspect ");
    await button(dialog, "Start a fork").click();
    await page.getByRole("link", { name: "at inspect#0" }).waitFor();
    const fork = page.url().split("/").at(-1);
    expect(await shop.post(`/runs/${fork}/cancel`)).toMatchObject({ forkedFrom: { runId: id } });
  });

  test("someone finds why a run failed, and retries it", async () => {
    await page.open("/runs");
    await page.getByRole("combobox", { name: "Status" }).selectOption("FAILED");
    expect(page.url()).toMatch(/\/ops\/dashboard\/runs\?status=FAILED$/);
    await page.getByRole("link", { name: "fulfil-order" }).click();
    await button(page, "Show where").click();
    const span = page.getByRole("region", { name: "Selected span" });
    await span.getByRole("heading", { name: "book-courier" }).waitFor();
    await see(span, "CarrierError: The carrier answered 503");
    await page.getByRole("tree").press("ArrowDown");
    await see(span, '"dhl"');

    await shop.outside({ carrierIsDown: false });
    await button(page, "Retry from failure").click();
    await see(page.locator(".page-head"), "Completed");
    await page.getByRole("tree").press("Home");
    await see(span, "1Z-1187");
    await expectAccessible(page);
    expect((await shop.outside()).effects.filter((name) => name === "charge 1187")).toHaveLength(1);
  });

  test("someone overrides a prompt, after a mistake that is explained", async () => {
    await page.open("/prompts/receipt");
    await button(page, "Override").click();
    const dialog = page.getByRole("dialog");
    await dialog.getByLabel("Text").fill("Thank {{buyer}} warmly.");
    await dialog.getByLabel("Percentage").fill("10");
    await button(dialog, "Save override").click();
    await see(dialog.getByRole("alert"), "buyer");
    await expectAccessible(page);
    expectRefusals("400");

    await dialog.getByLabel("Text").fill("Thank the buyer of order {{orderId}} warmly.");
    await button(dialog, "Save override").click();
    await see(page, "Override v2 serves 10%");
    await see(page.locator("ins mark"), "warmly");
    expect((await shop.get("/prompts/receipt")).override).toMatchObject({ fields: ["content"], percentage: 10 });
  });

  test("someone creates a schedule, and edits it", async () => {
    await page.open("/schedules?task=usage-report");
    await button(page, "New schedule").click();
    const dialog = page.getByRole("dialog");
    await dialog.getByLabel("Cron").fill(" 15  8 * * mon ");
    await dialog.getByLabel("Time zone").fill("asia/tokyo");
    await dialog.getByLabel("External id").fill("tenant-9");
    await see(dialog, "At 08:15, only on Monday");
    await expect
      .poll(() => dialog.getByRole("listitem").allTextContents())
      .toEqual(Array(5).fill(expect.stringMatching(/^Mon.*08:15/)));
    await expectAccessible(page);
    await button(dialog, "Create schedule").click();

    await button(page.getByRole("row", { name: "tenant-9" }), "Edit").click();
    await dialog.getByLabel("Jitter").fill("10 minutes");
    await button(dialog, "Save schedule").click();
    await see(page, "Saved the schedule");
    expect((await shop.get("/schedules?externalId=tenant-9")).data).toMatchObject([
      { task: "usage-report", cron: "15 8 * * mon", timezone: "Asia/Tokyo", jitterMs: 600_000 },
    ]);
  });

  test("a task's form sends typed values, and a paused queue's runs are cancelled in bulk", async () => {
    await page.open("/tasks/fulfil-order");
    await button(page, "Pause").click();
    await button(page, "Resume").waitFor();
    await page.getByLabel("orderId").fill("2001");
    await page.getByLabel("parcels").fill("2");
    await page.getByLabel("gift.wrap").selectOption("true");
    await button(page, "JSON").click();
    await button(page, "Form").click();
    await button(page, "Run task").click();
    const payload = await page.getByRole("figure", { name: "Payload" }).locator("pre").textContent();
    expect(JSON.parse(payload)).toEqual({
      orderId: "2001",
      carrier: "ups",
      parcels: 2,
      gift: { wrap: true, card: {} },
    });
    const id = page.url().split("/").at(-1);

    await page.open("/runs?status=QUEUED&task=fulfil-order");
    await page.getByLabel("Select every run shown").check();
    await button(page, "Cancel").click();
    await button(page, "Cancel runs").click();
    await see(page, "Canceled 1 run");
    expect(await shop.get(`/runs/${id}`)).toMatchObject({ status: "CANCELED" });
  });

  test("a dialog about ticked runs stays about them when they leave the list", async () => {
    const delay = () => shop.trigger("sync-inventory", {}, { delay: "1h", tags: ["later"] });
    const [ticked, other] = await Promise.all([delay(), delay()]);
    await page.open("/runs?status=DELAYED&tag=later");
    await page.getByLabel(`Select ${ticked.slice(0, 12)}`).check();
    await button(page, "Cancel").click();
    await see(page, "Cancel 1 run?");
    await shop.post(`/runs/${ticked}/cancel`, {});
    await page.locator("tr.gone").waitFor();
    await button(page, "Cancel runs").click();
    await see(page, "Canceled 0 runs. 1 had already ended");
    expect((await shop.get(`/runs/${other}`)).status).toBe("DELAYED");
  });

  test("a turn in the playground is saved as a case, and evaluated", async () => {
    await page.keyboard.press("Control+k");
    await page.keyboard.type("playg\n");
    await page.getByLabel("Message").fill("Where is order 1043?");
    await page.keyboard.press("Enter");
    await see(page, "Order 1043 was delivered");
    await page.locator("summary", { hasText: "Metadata" }).click();
    await see(page, "stoppedBy");
    await button(page, "Save as a case").click();
    await page.getByLabel("Dataset").fill("from-chats");
    await page.getByLabel("Expected").fill("delivered");
    await button(page, "Save case").click();
    await see(page, "Saved the case");

    await page.getByRole("link", { name: "Evals" }).click();
    await button(page, "Start an eval").click();
    await page.getByLabel("Dataset").selectOption("from-chats");
    await button(page, "Start eval").click();
    await see(page.locator(".stat", { hasText: "contains" }).locator("> strong"), "100%");
    await see(page, "1 of 1");
  });

  test.each([
    ["", []],
    [" lookupOrder, ", ["lookupOrder"]],
  ])("an eval's form shows its live tools, and starts with those that are left: %j", async (typed, liveTools) => {
    await page.open("/evals");
    await button(page, "Start an eval").click();
    expect(await page.getByLabel("Live tools").inputValue()).toBe("lookupOrder");
    await page.getByLabel("Live tools").fill(typed);
    await button(page, "Start eval").click();
    await page.waitForURL("**/evals/*");
    expect(await shop.get(`/evals/${page.url().split("/").at(-1)}`)).toMatchObject({ liveTools });
  });

  test("an eval names the tools that it kept from running", async () => {
    const dataset = [{ input: "Where is order 1043?", expected: "delivered" }];
    const { id } = await shop.post("/evals", { eval: "support", dataset, liveTools: [] });
    await page.open(`/evals/${id}`);
    await see(page, "These tools did not run: lookupOrder.");
  });

  test("a query's filter is kept in the address, and its rows download as CSV", async () => {
    await page.open("/query?from=runs&select=task,status");
    await button(page, "Add a filter").click();
    await page.getByRole("combobox", { name: "Field" }).selectOption("task");
    await page.getByLabel("Value").fill("fulfil-order, absent");
    await button(page, "Run query").click();
    await page.reload();
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download CSV").click()]);
    expect(readFileSync(await download.path(), "utf8")).toMatch(/^\ufefftask,status\r\n(fulfil-order,[A-Z]+\r\n)+$/);
  });

  test("a new key is shown once, and works until it is revoked", async () => {
    await page.open("/settings");
    await button(page, "New key").click();
    await page.getByLabel("Name").fill("reports");
    await button(page, "Create key").click();
    const key = await page.getByRole("figure", { name: "Key reports" }).locator("pre").textContent();
    const tryKey = async () =>
      (await fetch(`${shop.url}/v1/runs`, { headers: { authorization: `Bearer ${key}` } })).status;
    expect(await tryKey()).toBe(200);
    await button(page, "I have copied it").click();
    expect(await page.content()).not.toContain(key);
    await button(page.getByRole("row", { name: "reports" }), "Revoke").click();
    await button(page, "Revoke key").click();
    await expect.poll(tryKey).toBe(401);
    expect(await page.evaluate(() => JSON.stringify([localStorage, document.cookie]))).not.toContain(SECRET);
  });

  test("an email destination takes several addresses", async () => {
    await page.open("/settings?tab=alerts");
    await button(page, "New destination").click();
    await page.getByLabel("Name").fill("Ops");
    await page.getByLabel("Type").selectOption("email");
    await page.getByLabel("From").fill("stint@shop.example");
    await page.getByLabel("To", { exact: true }).fill("ana@shop.example, bo@shop.example");
    await button(page, "Add destination").click();
    await see(page, "Added the destination");
    const { data } = await shop.get("/alerts/destinations");
    expect(data.find(({ name }) => name === "Ops").to).toEqual(["ana@shop.example", "bo@shop.example"]);
  });

  test("what people and models write stays text, and loads nothing", async () => {
    const image = `${shop.runtime.url}/pixel.png`;
    const text = `<img src="${image}"><b>bold</b> &amp; ![chart](${image}) [script](javascript:void(0)) [inside](/ops/v1/keys) [docs](https://shop.example/docs)`;
    const id = await shop.chat([`Say: ${">".repeat(20_000)}`, `Say: Look ${text}`], {
      id: "50%25 a/b?c#d é",
      title: text.slice(0, 60),
    });
    await page.open("/sessions");
    await page.getByRole("link", { name: text.slice(0, 60) }).click();
    const reply = page.getByRole("article", { name: "Assistant" }).last();
    await see(reply, "<b>bold</b> & [Image: chart] script inside docs");
    expect(await reply.locator(".markdown a").evaluateAll((links) => links.map(({ href }) => href))).toEqual([
      "https://shop.example/docs",
    ]);
    expect(await page.locator("img, b").count()).toBe(0);
    await reply.getByRole("link", { name: "Trace" }).click();
    await page.getByRole("treeitem", { name: "acme-large" }).click();
    await see(page, "<b>bold</b> &amp;");
    expect(page.url()).toContain(encodeURIComponent(id));
    expect(await page.locator("img, b").count()).toBe(0);

    await page.open("/runs/run_nothing");
    await see(page, 'There is no run "run_nothing"');
    expectRefusals("404");
  });

  test("a long trace and a long chat keep few rows in the document", async () => {
    const [run, chat] = await Promise.all([shop.finish("sync-inventory", { steps: 1100 }), shop.longChat(1000)]);
    await page.open(`/runs/${run}`);
    await see(page, /^1,101 spans$/);
    await page.getByRole("tree").press("End");
    await page.getByRole("treeitem", { name: "page-1100" }).waitFor();
    expect(await page.getByRole("treeitem").count()).toBeLessThan(50);

    await page.open(`/sessions/${chat}`);
    await see(page, "Message 1000.");
    const transcript = page.getByRole("region", { name: "Transcript" });
    const height = await transcript.evaluate((box) => {
      box.scrollTop = 0;
      return box.scrollHeight;
    });
    await expect.poll(() => transcript.evaluate((box) => box.scrollHeight)).toBeGreaterThan(height * 1.5);
    await see(page, "Message 801."); // older ones came, and it kept its place
    expect(await page.getByRole("article").count()).toBeLessThan(50);
  });
});
