// Each control of the pages of runs, tasks, queues, errors, prompts, evals and Query: with a double click, after someone
// else has changed it, and when the server refuses.
import { readFileSync } from "node:fs";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { findChromium } from "../harness/chromium.ts";
import { Shop, until } from "./shop.ts";

const button = (within, name) => within.getByRole("button", { name, exact: true });
const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
const WEST = { timezoneId: "America/Los_Angeles" };

describe.skipIf(!findChromium())("an operator's controls, in Chromium", () => {
  const shop = new Shop();
  let page;
  let dialog;
  const changes = [];
  beforeAll(async () => {
    await shop.start();
    page = await shop.tab(WEST);
    dialog = page.getByRole("dialog");
    page.on(
      "request",
      (request) => request.method() === "GET" || /query$/.test(request.url()) || changes.push(request),
    );
  });
  afterEach(() => expect(shop.problems.splice(0).filter((text) => !/status of 4\d\d/.test(text))).toEqual([]));
  afterAll(() => shop.stop());

  const row = (name) => page.getByRole("row", { name });
  const away = () => page.mouse.move(0, 0);
  const delayed = (tags) => shop.trigger("sync-inventory", {}, { delay: "1h", tags });

  /** The server refuses it, and the page says why. Then a double click does it, once. */
  async function refusedThenOnce(control, done) {
    const error = { code: "forbidden", message: "Your role has changed." };
    const refuse = (route) =>
      route.request().method() === "GET" || /query$/.test(route.request().url())
        ? route.fallback()
        : route.fulfill({ status: 403, json: { error } });
    await page.route("**/v1/**", refuse);
    await control.click();
    await see(page, error.message);
    await page.unroute("**/v1/**", refuse);
    if (await button(page, "Dismiss").isVisible()) await button(page, "Dismiss").dispatchEvent("click");
    changes.length = 0;
    await control.dblclick();
    await (typeof done === "function" ? done() : see(page, done));
    expect(changes.map((request) => request.url())).toHaveLength(1);
  }

  async function confirm(opener, submit, done) {
    await button(page, opener).dblclick();
    await refusedThenOnce(button(dialog, submit), done);
  }

  test("rows keep their places under the pointer, and only those in view are ticked", async () => {
    const [older, newer] = [await delayed("rows"), await delayed("rows")];
    await page.open("/runs?tag=rows&status=DELAYED");
    const box = (id) => page.getByLabel(`Select ${id.slice(0, 12)}`);
    await box(newer).waitFor();
    await box(older).hover();
    const place = await box(older).boundingBox();
    await shop.post(`/runs/${newer}/cancel`, {});
    const newest = [await delayed("rows"), await delayed("rows")];
    await button(page, "Show 2 new").waitFor();
    await page.locator("tr.gone").waitFor();
    expect(await box(older).boundingBox()).toEqual(place);
    await page.getByLabel("Select every run shown").check();
    await see(page, "1 selected");
    await confirm("Cancel", "Cancel runs", "Canceled 1 run");
    await away();
    await box(newest[0]).waitFor();
    await box(older).waitFor({ state: "detached" });
  });

  test("a run that a flood pushes off the page can still be ticked, and stays ticked", async () => {
    const id = await delayed("flood");
    await page.open("/runs?tag=flood");
    const box = page.getByLabel(`Select ${id.slice(0, 12)}`);
    await box.hover();
    const items = Array(51).fill({ payload: {}, options: { delay: "1h", tags: "flood" } });
    await shop.post("/tasks/sync-inventory/batch", { items });
    await button(page, "Show 50 new").waitFor();
    await box.check();
    await away();
    await box.waitFor({ state: "detached" });
    await confirm("Replay", "Replay runs", "Replayed 1 run");
  });

  test("a queue's Pause stays Pause under the pointer, and its limits can be changed and emptied", async () => {
    await page.open("/queues");
    const queue = row(/^supplier-api/);
    await button(queue, "Pause").hover();
    await shop.post("/queues/supplier-api/pause");
    await see(queue, "Paused");
    await see(row(/^sync-inventory/), "Waits for supplier-api");
    await button(queue, "Pause").click();
    await button(queue, "Resume").waitFor();
    await refusedThenOnce(button(queue, "Resume"), "Resumed supplier-api");
    expect((await shop.get("/queues/supplier-api")).paused).toBe(false);

    const change = async (total) => {
      await button(page, "Change the limits of fulfil-order").click();
      await dialog.getByLabel("Runs at once").fill(total);
      await refusedThenOnce(button(dialog, "Save limits"), () => dialog.waitFor({ state: "detached" }));
      return shop.get("/queues/fulfil-order");
    };
    expect(await change("3")).toMatchObject({ overridden: true, concurrency: { total: 3 } });
    expect(await change("")).toMatchObject({ overridden: false, concurrency: { total: 20 } });
    await change("4");
    await refusedThenOnce(button(page, "Restore the code's limits for fulfil-order"), "Restored");
  });

  test("a run is started, moved, canceled, retried, replayed and deleted, each once", async () => {
    await page.open("/tasks/send-receipt");
    await page.getByLabel("orderId").fill("7");
    await page.getByText("Options").click();
    await page.getByLabel("Delay").fill(" 1h ");
    await refusedThenOnce(button(page, "Run task"), "Delayed");
    const id = page.url().split("/").at(-1);
    await button(page, "Reschedule").click();
    await dialog.getByLabel("Start in").fill(" 2h ");
    await refusedThenOnce(button(dialog, "Reschedule"), "Rescheduled");
    await confirm("Cancel", "Cancel run", "Canceled the run");
    await refusedThenOnce(button(page, "Retry from failure"), "Retrying");
    await confirm("Replay", "Start a new run", () => page.waitForURL((url) => !url.href.includes(id)));

    await page.keyboard.press("Control+k");
    await page.keyboard.type(` ${id.slice(0, 12)}\n`);
    await see(page, "Delayed");
    await confirm("Delete", "Delete run", "Deleted the run");
    await page.goBack();
    await see(page, "This run was deleted");
  });

  test("a run's Cancel does not turn into Retry under the pointer, nor claim a run that has ended", async () => {
    const id = await delayed();
    await page.open(`/runs?id=${id.slice(0, 12)}`);
    await page.getByRole("link", { name: "sync-inventory" }).click();
    await button(page, "Cancel").hover();
    await shop.post(`/runs/${id}/cancel`, {});
    await see(page.locator(".page-title"), "Canceled");
    expect(await button(page, "Retry from failure").count()).toBe(0);
    await away();
    await button(page, "Retry from failure").waitFor();

    await shop.post(`/runs/${id}/retry`, {});
    await button(page, "Cancel").click();
    await shop.post(`/runs/${id}/reschedule`, { delay: "1ms" });
    await see(page.locator(".page-title"), "Completed");
    await button(dialog, "Cancel run").click();
    await see(dialog, "Nothing was canceled");
    await button(dialog, "Go back").click();
    await shop.call("DELETE", `/runs/${id}`);
    await see(page, "This run was deleted");
    await button(page, "Replay").waitFor({ state: "detached" });
  });

  test("the waterfall shows the step that is running", async () => {
    await shop.outside({ stalled: true });
    await page.open(`/runs/${await shop.trigger("fulfil-order", { orderId: "9" })}`);
    const span = page.getByRole("treeitem", { name: "check-fraud" });
    await expect.poll(() => span.getAttribute("data-status")).toBe("running");
    await shop.outside({ stalled: false });
    await expect.poll(() => span.getAttribute("data-status")).toBe("ok");
  });

  test("an error that is resolved keeps its place, so that the next click cannot hit another", async () => {
    for (const broken of ["No stock file", "The supplier is closed"]) await shop.finish("sync-inventory", { broken });
    await page.open("/errors");
    await see(page, "The supplier is closed");
    await refusedThenOnce(button(row(/supplier is closed/), "Resolve"), "Resolved.");
    await page.locator("tr.gone").waitFor();
    expect((await shop.get("/errors")).data).toMatchObject([{ message: "No stock file" }]);
    await page.getByRole("link", { name: "NonRetryableError" }).last().click();
    await refusedThenOnce(button(page, "Ignore"), "Ignored the error");
    await refusedThenOnce(button(page, "Reopen"), "Reopened the error");
    await page.open("/errors/0123456789abcdef");
    await see(page, "This error was deleted");
  });

  test("a draft of a prompt survives Escape, and does not overwrite an override that it has not seen", async () => {
    await page.open("/prompts/receipt");
    await button(page, "Override").click();
    await page.keyboard.press("Escape");
    await dialog.waitFor({ state: "detached" });
    await button(page, "Override").click();
    await dialog.getByLabel("Text").fill("Mine {{orderId}}");
    await page.mouse.click(5, 5);
    for (let presses = 0; presses < 5; presses++) await page.keyboard.press("Escape");
    await button(dialog, "Keep editing").click();
    expect(await dialog.getByLabel("Text").inputValue()).toBe("Mine {{orderId}}");

    const theirs = (content) => shop.call("PUT", "/prompts/receipt/override", { content, actor: "Bo" });
    await theirs("Theirs {{orderId}}");
    await button(dialog, "Save override").click();
    await see(dialog, "has changed the override");
    expect((await shop.get("/prompts/receipt")).override.content).toBe("Theirs {{orderId}}");
    await refusedThenOnce(button(dialog, "Save override"), "Override v3 serves 100%");

    await button(page, "Change share").click();
    await dialog.getByLabel("Percentage").fill("40");
    await theirs("Again {{orderId}}");
    await button(dialog, "Save share").click();
    await see(dialog, "has changed the override");
    await button(dialog, "Close").click();
    await button(dialog, "Discard").click();
    await away();
    await see(page, "Override v4 serves 100%");
    await confirm("Roll back to v2", "Roll back", "Override v2 serves 100%");
    await confirm("Remove override", "Remove override", "Removed the override");
  });

  test("an upload replaces a dataset only when asked, and spaces around its name change nothing", async () => {
    await shop.post("/datasets/%20orders%20/cases", { cases: [{ id: "kept", input: { orderId: "1" } }] });
    await page.open("/evals?tab=datasets");
    await button(page, "Upload").click();
    await dialog.getByLabel("Name", { exact: true }).fill(" orders ");
    const buffer = Buffer.from(["a", "b"].map((id) => JSON.stringify({ id, input: { orderId: id } })).join("\n"));
    await dialog.getByLabel("File").setInputFiles({ name: "cases.jsonl", mimeType: "text/plain", buffer });
    await button(dialog, "Upload").click();
    await see(dialog, 'already a dataset "orders", with 1 case');
    await dialog.getByLabel("Replace").check();
    await refusedThenOnce(button(dialog, "Upload"), "Uploaded the dataset");
    await page.getByRole("link", { name: "orders" }).click();
    await confirm("Remove a", "Remove case", "Removed the case");
    expect((await shop.get("/datasets/orders/cases")).data).toMatchObject([{ id: "b" }]);
    await confirm("Delete", "Delete dataset", "Deleted the dataset");
    await page.goBack();
    await see(page, "This dataset was deleted");
  });

  test("an eval names the prompt version that it used, and its trials are not in a task's totals", async () => {
    await page.open(`/runs/${await shop.finish("send-receipt", { orderId: "3" })}`);
    await button(page, "Save as a case").click();
    await dialog.getByLabel("Dataset").fill(" receipts ");
    await refusedThenOnce(button(dialog, "Save case"), "Saved the case");
    await page.open("/evals");
    await button(page, "Start an eval").click();
    await dialog.getByLabel("Evaluate").selectOption({ label: "The task send-receipt" });
    await dialog.getByLabel("Dataset").selectOption("receipts");
    await dialog.getByLabel("Scorers").fill("exact-match");
    await refusedThenOnce(button(dialog, "Start eval"), /^receipt v1$/);
    const address = page.url();

    const { data } = await shop.get("/runs?task=send-receipt&limit=100");
    const real = data.filter(({ evalId }) => !evalId);
    expect(data.length - real.length).toBe(1);
    await page.open("/tasks");
    await expect
      .poll(() =>
        row(/^send-receipt/)
          .getByRole("cell")
          .nth(4)
          .textContent(),
      )
      .toBe(String(real.length));
    await page.goto(address);
    await confirm("Delete", "Delete eval", "Deleted the eval");
    await page.goBack();
    await see(page, "This eval was deleted");
  });

  test("an eval is canceled once", async () => {
    await shop.outside({ stalled: true });
    const start = { target: { task: "send-receipt" }, dataset: "receipts", scorers: ["exact-match"] };
    const { id } = await shop.post("/evals", start);
    await page.open(`/evals/${id.slice(0, 12)}`);
    await refusedThenOnce(button(page, "Cancel"), "Canceled the eval");
    await shop.outside({ stalled: false });
    expect((await shop.get(`/evals/${id}`)).status).toBe("canceled");
  });

  test("the lists of runs and sessions filter by tenant, and show it", async () => {
    await shop.trigger("sync-inventory", {}, { delay: "1h", tenant: "initech" });
    await shop.post("/chats", { agent: "support", tenant: "initech" });
    for (const list of ["/runs", "/sessions"]) {
      await page.open(list);
      await page.getByLabel("Tenant", { exact: true }).fill("initech");
      await page.keyboard.press("Enter");
      await expect
        .poll(() => page.getByRole("row").allTextContents())
        .toEqual([expect.stringContaining("Tenant"), expect.stringContaining("initech")]);
    }
  });

  test("Query counts the viewer's days, and its CSV has the filters in the form", async () => {
    const { createdAt } = await shop.get(`/runs/${await delayed("csv")}`);
    await until(async () => (await shop.get("/runs?tag=csv")).data[0]);
    const day = new Date(createdAt).toLocaleDateString("sv", { timeZone: WEST.timezoneId });
    await page.open(`/query?from=runs&bucket=1d&since=${day}`);
    await see(page.getByRole("table", { name: "Result" }), "12:00:00 AM");
    await button(page, "Add a filter").click();
    await page.getByRole("combobox", { name: "Field" }).selectOption("tag");
    await page.getByLabel("Value").fill(" csv ");
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download CSV").click()]);
    expect(readFileSync(await download.path(), "utf8")).toMatch(
      new RegExp(`^\ufefftime,count\r\n${day}T00:00:00.000-0[78]:00,1\r\n$`),
    );
    await page.open("/query?from=runs&select=id&limit=1");
    await button(page, "Download CSV").click();
    await see(page, "lacks the rows past the limit");
  });

  test("on a phone, tables keep their state, and new rows wait to be asked for", async () => {
    const { id: evalId } = await shop.post("/evals", { eval: "support" });
    await until(async () => (await shop.get(`/evals/${evalId}`)).status !== "running");
    const phone = await shop.tab({ ...WEST, viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true });
    for (const [path, ...names] of [
      ["/queues", "State", "Queued", "Actions"],
      ["/evals", "Scores", "Started"],
      ["/errors", "Times", "Last seen"],
      ["/runs", "Status", "Created"],
    ]) {
      await phone.open(path);
      for (const name of names) {
        const { x, width } = await phone.getByRole("columnheader", { name }).boundingBox();
        expect(x + width, `${name} in ${path}`).toBeLessThanOrEqual(391);
      }
    }
    const id = await delayed();
    await phone.getByRole("button", { name: /^Show \d+ new$/ }).tap();
    await phone.getByLabel(`Select ${id.slice(0, 12)}`).waitFor({ state: "attached" });
  });
});
