import { expect, test } from "vitest";
import { alerting } from "../alerts/alerting.ts";
import { sharedApp } from "../harness/app.ts";

const app = sharedApp();
const { destination, handOut } = alerting(app);

test("a deploy that renames a step holds runs and raises an alert. One is resumed, and a rollback frees the rest", async () => {
  const hook = await destination({ events: ["run.diverged"] });
  const token = await app.post("/v1/waitpoints", {});
  const actions = [
    ["edited", ["step", "pay"], ["step", "send-payment"]],
    ["forToken", token.id],
    ["step", "ship"],
  ];
  const tasks = ["script-in-object", "script-in-consumer", "script"];
  const all = await Promise.all(tasks.map((task) => app.script(actions, { task })));
  for (const run of all) await expect.poll(run.names).toEqual(["pay"]);
  for (const run of all) await run.until("WAITING");

  await app.crash({ RELEASE: "edited" });
  await app.post(`/v1/waitpoints/${token.id}/complete`, { output: "settled" });
  for (const run of all) {
    const { divergence } = await run.until("DIVERGED");
    expect(divergence).toMatchObject({ recorded: 'step "pay"', asked: 'step "send-payment"' });
    expect(run.names()).toEqual(["pay"]);
    await expect.poll(async () => (await app.probe(run.address, "inspect")).alarmInMs).toBeNull();
  }
  await expect.poll(async () => (await app.get("/v1/runs?status=DIVERGED")).data).toHaveLength(3);
  await expect.poll(() => handOut().then(() => hook.requests.length)).toBeGreaterThan(0);
  expect(hook.requests[0].body.data.incidents[0].message).toContain('step "send-payment"');

  const resumed = all.pop();
  await app.post(`${resumed.path}/resume`);
  await resumed.until("COMPLETED");
  expect(resumed.names()).toEqual(["pay", "send-payment", "ship"]);

  // Nobody reads the runs, since that would wake them too.
  await app.crash();
  await app.request("GET", "/cdn-cgi/local/scheduled");
  for (const run of all) await expect.poll(run.names).toEqual(["pay", "ship"]);
  for (const run of all) expect((await run.finished()).output[1]).toMatchObject({ output: "settled" });
}, 90_000);
