import { expect, test } from "vitest";
import { budgetedApp, FIFTY_CENTS, holdsUnderKills } from "./crowd.ts";

const app = budgetedApp("crash");

test("a task sleeps through a SIGKILL until its budget is raised, and the team is alerted", async () => {
  const set = (usd) => app.request("PUT", "/v1/tenants/acme/budget", { body: { usd, per: "month" } });
  const url = `${app.world.url}/effect`;
  const { id } = await app.post("/v1/alerts/destinations", {
    type: "webhook",
    name: "ops",
    url,
    events: ["budget.warning", "budget.exceeded"],
  });
  app.world.script(
    "acme",
    ["Hi", { bill: { usage: { prompt_tokens: 1, completion_tokens: 900 } } }],
    ["Hi", FIFTY_CENTS],
  );
  await set(1);
  await (await app.trigger("ask", {}, "first", { tenant: "acme" })).until("COMPLETED");
  const sleeper = await app.trigger("ask", {}, "second", { tenant: "acme" });
  await sleeper.until("WAITING");

  const alerts = () => app.world.effects(undefined).flatMap(({ data }) => data.incidents);
  const waiting = async () => (await app.get(`/v1/alerts/destinations/${id}`)).delivery.waiting;
  await expect.poll(async () => alerts().length + (await waiting())).toBe(2);
  await expect
    .poll(() => alerts()[0])
    .toMatchObject({ type: "budget.warning", name: "Tenant acme", message: "$0.9 of $1 is spent." });

  await app.crash();
  await set(2);
  expect((await sleeper.finished()).output).toBe("Hi");
  expect(await app.get("/v1/tenants/acme/budget")).toMatchObject({ spent: 1.4, reserved: 0 });
});

test("24 chats at once, under a SIGKILL, do not take a tenant past its cap", async () => {
  expect(await holdsUnderKills(app, { chats: 24, usd: 10, killAt: 15 })).toBeGreaterThan(0);
});
