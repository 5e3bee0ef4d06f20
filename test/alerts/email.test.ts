import { readFileSync } from "node:fs";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { afterAll, beforeAll, expect, test } from "vitest";
import { SECRET, TestApp } from "../harness/app.ts";
import { CLASSES } from "../harness/runtime.ts";
import { TEST_WORKER } from "../harness/setup.ts";
import { alerting, DESTINATIONS, incident } from "./alerting.ts";

const FROM = "alerts@example.com";
const app = new TestApp();
const { report } = alerting(app);
let miniflare;

// The harness's runtime has no email binding. This is Miniflare's own, which keeps what is sent for its explorer.
beforeAll(async () => {
  const options = convertV4MiniflareOptions({
    name: "app",
    host: "127.0.0.1",
    port: 0,
    cf: false,
    modules: [{ type: "ESModule", path: "worker.js", contents: readFileSync(TEST_WORKER, "utf8") }],
    compatibilityDate: "2026-12-01",
    compatibilityFlags: ["nodejs_compat"],
    bindings: { STINT_SECRET_KEY: SECRET },
    durableObjects: Object.fromEntries(CLASSES.map((className) => [className, { className, useSQLite: true }])),
    queueProducers: { STINT_QUEUE: "stint" },
    email: { send_email: [{ name: "STINT_EMAIL", allowed_sender_addresses: [FROM] }] },
    unsafeLocalExplorer: true,
  });
  miniflare = new Miniflare({ ...options, enableDevRegistry: false });
  app.runtime = { url: (await miniflare.ready).origin };
});
afterAll(() => miniflare.dispose());

const sent = async (query = "") => (await app.get(`/cdn-cgi/local/explorer/api/local/email/sending${query}`)).result;

test("an alert goes to every recipient as plain text, and users' text cannot add a header", async () => {
  const to = [" ann@example.com", "bob@example.com", "ann@example.com"];
  const { id } = await app.post(DESTINATIONS, { type: "email", name: "Ops", from: FROM, to });
  const failure = incident({ task: "sync\r\nBcc: eve@example.com", message: "<b>No</b>\nroute" });
  await report(failure);

  await expect.poll(() => sent()).toHaveLength(1);
  const email = await sent(`?email_id=${encodeURIComponent((await sent())[0].messageId)}`);
  const headline = "A run of task sync Bcc: eve@example.com failed";
  expect(email).toMatchObject({
    from: FROM,
    to: ["ann@example.com", "bob@example.com"],
    subject: `[Stint] ${headline}`,
  });
  expect([email.html, email.bcc]).toEqual([undefined, undefined]);
  expect(email.text.split("\n\n")).toEqual([
    headline,
    `    TypeError: <b>No</b>\n    route\nGET /v1/runs/${failure.runId}`,
    `At ${new Date(failure.at).toISOString()}. Sent by Stint to Ops.`,
  ]);
  await app.request("DELETE", `${DESTINATIONS}/${id}`);
});

test("the binding's refusal is shown, and the alert goes once the sender is put right", async () => {
  const { id } = await app.post(DESTINATIONS, {
    type: "email",
    name: "Ops",
    from: "me@example.com",
    to: "cy@example.com",
  });
  const path = `${DESTINATIONS}/${id}`;
  const error = "The email was not sent: email from me@example.com not allowed";
  expect(await app.post(`${path}/test`)).toEqual({ ok: false, error });
  await report(incident());
  expect((await app.get(path)).delivery).toMatchObject({ waiting: 1, lastError: { message: error } });

  await app.request("PATCH", path, { body: { from: FROM } });
  await expect.poll(async () => (await sent()).flatMap(({ to }) => to)).toContain("cy@example.com");
});
