import { beforeAll, expect } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";
import { billed, gate } from "../harness/world.ts";

export function budgetedApp(name) {
  const script = `.cache/test/budgets-${name}.js`;
  beforeAll(() => bundle("test/budgets/worker.ts", script));
  return sharedApp({ script });
}

/** Half of a call's worst case, which is a dollar. */
export const FIFTY_CENTS = billed("m", { prompt_tokens: 10, completion_tokens: 500 });

/**
 * Has a tenant's chats all ask at once, and kills the runtime in the middle of the provider's request number
 * `killAt`. By the provider's account, that request costs its whole worst case.
 */
export async function holdsUnderKills(app, { chats, usd, killAt }) {
  const tenant = crypto.randomUUID();
  const path = `/v1/tenants/${tenant}/budget`;
  await app.request("PUT", path, { body: { usd, per: "month" } });
  const held = gate();
  const replies = Array.from({ length: chats * 2 }, (_, index) => ["Hi", index === killAt ? held : "!", FIFTY_CENTS]);
  app.world.script(tenant, ...replies);

  const tokens = [];
  for (let person = 0; person < chats; person++)
    tokens.push(await app.token({ write: { agents: ["support"] } }, { subject: `person-${person}`, tenant }));
  const messages = [{ id: "hi", role: "user", parts: [{ type: "text", text: "Hi" }] }];
  const restarted = held.reached.then(() => app.crash());
  /** Sends the same message until its stream is read to the end, and starts again if it is asked to. */
  const talk = async (token, id = crypto.randomUUID()) => {
    const send = app.request("POST", "/v1/agents/support/chat", { body: { id, messages }, token });
    const { body } = await send.catch(() => ({}));
    if (typeof body !== "string" || !body.includes("[DONE]")) return restarted.then(() => talk(token, id));
    return body.includes("try again in a moment") ? talk(token) : body;
  };
  const streams = await Promise.all(tokens.map((token) => talk(token)));

  await expect.poll(async () => (await app.get(path)).reserved).toBe(0);
  const requests = app.world.prompts(tenant).length;
  const byProvider = (requests + 1) / 2;
  const { spent } = await app.get(path);
  expect(byProvider).toBeLessThanOrEqual(spent);
  expect(spent).toBeLessThanOrEqual(usd);

  const answered = streams.filter((stream) => stream.includes('"finishReason":"stop"'));
  const refused = streams.filter((stream) => stream.includes("usage limit"));
  expect([refused.length > 0, answered.length + refused.length]).toEqual([true, chats]);
  return answered.length;
}
