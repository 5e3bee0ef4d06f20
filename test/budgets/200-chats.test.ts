import { expect, test } from "vitest";
import { budgetedApp, holdsUnderKills } from "./crowd.ts";

const app = budgetedApp("200-chats");

test("200 chats at once, under SIGKILLs, do not take a tenant past its cap", async () => {
  // First while the whole budget is reserved, and then while calls settle and others take their place.
  await holdsUnderKills(app, { chats: 200, usd: 60, killAt: 20 });
  expect(await holdsUnderKills(app, { chats: 200, usd: 60, killAt: 90 })).toBeGreaterThan(0);
}, 400_000);
