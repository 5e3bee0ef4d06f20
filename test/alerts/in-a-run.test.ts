import { beforeAll, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";
import { alerting, DESTINATIONS, HOUR, verify } from "./alerting.ts";

const script = ".cache/test/alerts-worker.js";
beforeAll(() => bundle("test/alerts/worker.ts", script));
const app = sharedApp({ script });
const { endpoint, advance } = alerting(app);

test("a run creates a destination once, and has its secret on replay though neither journal nor trace holds it", async () => {
  const { url, requests } = endpoint();
  const run = await app.trigger("onboard", { url });
  await run.until("WAITING");
  const journal = await app.probe(run.address, "sql", "SELECT * FROM entries");
  await app.probe(run.address, "reset");
  await advance(24 * HOUR, run.address);

  const { output } = await run.finished();
  const secret = [...output.reversed].reverse().join("");
  expect(output.test).toEqual({ ok: true, error: null });
  expect(verify(secret, requests[0]).type).toBe("test");
  expect((await app.get(DESTINATIONS)).data).toMatchObject([{ id: output.id }]);

  // The probe gives bytes as base64.
  const stored = journal
    .flatMap(Object.values)
    .map((value) => `${value} ${Buffer.from(String(value), "base64")}`)
    .join();
  expect(stored).toContain(output.id);
  await expect.poll(async () => (await run.spans()).map(({ name }) => name)).toContain("alerts.test");
  expect(stored + JSON.stringify(await run.spans())).not.toContain("whsec_");
});
