import { expect, test } from "vitest";
import { budgets } from "../../src/budgets/index.ts";
import { createClient } from "../../src/client/index.ts";
import { World } from "../../src/testing/world.ts";

const now = new Date("2030-03-06T03:00Z"); // a Wednesday, and still Tuesday in New York

function api(options = {}) {
  const world = new World({ now, plugins: [budgets(options)], env: { STINT_SECRET_KEY: "k".repeat(40) } });
  const fetch = (url, init) => world.act(() => world.app.fetch(new Request(url, init), {}, { waitUntil() {} }));
  return createClient({ baseUrl: "https://stint.test", token: "k".repeat(40), fetch });
}

test("a tenant's own budget replaces the default, until it is removed", async () => {
  const client = api({ tenant: { usd: 50, per: "month" } });
  const usual = { usd: 50, per: "month", source: "default", spent: 0, resetsAt: "2030-04-01T00:00:00.000Z" };
  expect(await client.budgets.retrieve("acme/eu")).toMatchObject(usual);

  await client.budgets.set("acme/eu", { usd: 5, per: " Day", timeZone: "America/New_York" });
  const own = { tenant: "acme/eu", usd: 5, per: "day", source: "tenant", resetsAt: "2030-03-06T05:00:00.000Z" };
  expect(await client.budgets.retrieve("acme/eu")).toMatchObject(own);
  expect(await client.budgets.retrieve("globex")).toMatchObject(usual);

  const weekly = await client.budgets.set("acme/eu", { usd: 5, per: "week", timeZone: "America/New_York" });
  expect(weekly.resetsAt).toBe("2030-03-11T04:00:00.000Z"); // the clocks change on the Sunday
  expect(await client.budgets.remove("acme/eu")).toMatchObject(usual);
});

test.each([
  ["acme", { usd: -1, per: "day" }, "usd"],
  ["acme", { usd: "lots", per: "day" }, "usd"],
  ["acme", { usd: 1, per: "fortnight" }, "per"],
  ["acme", { usd: 1, per: "day", timeZone: "Mars/Base" }, "timeZone"],
  ["a".repeat(129), { usd: 1, per: "day" }, "id"],
])("bad input gets a 400 that names it: %#", async (id, budget, field) => {
  const client = api();
  const refusal = { status: 400, message: expect.stringContaining(`${field}:`) };
  await expect(client.budgets.set(id, budget)).rejects.toMatchObject(refusal);
  expect(await client.budgets.retrieve("acme")).toMatchObject({ usd: null, source: "none" });
});

test("a mistake in the options fails the deploy", () => {
  expect(() => budgets({ tenant: { usd: Number.NaN, per: "day" } })).toThrow("tenant.usd");
  expect(() => budgets({ tenants: {} })).toThrow("tenants");
  expect(() => budgets({ models: { big: {} } })).toThrow("requestsPerMinute");
});
