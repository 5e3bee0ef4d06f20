import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { callTool } from "../harness/world.ts";

const app = sharedApp();

test("promise 6: whatever waits or idles has no timer and no early alarm, and really hibernates", async () => {
  const scope = crypto.randomUUID();
  const research = callTool("research", { scope, topic: "owls", nap: "30d" });
  const chats = {
    idle: await app.chat([["Hello."]]),
    approval: await app.chat([[callTool("refund", { amount: 1 })]]),
    expiring: await app.chat([[callTool("coupon")]]),
    subtask: await app.chat([[research], ["Owls."]]),
  };
  // The subtask's chat has an SSE response open the whole time, and the others have sockets.
  const tabs = Object.entries(chats).map(([name, chat]) => chat.tab(name === "subtask" ? "sse" : "websocket"));
  for (const tab of tabs) tab.sendMessage({ text: "Go" });
  await expect.poll(() => app.world.effects(scope)).toHaveLength(1);
  const sleeper = `run:${app.world.effects(scope)[0].runId}`;
  const finished = await app.trigger("echo");

  const daysToAlarm = {
    [chats.idle.address]: null,
    [chats.approval.address]: null,
    [chats.expiring.address]: 3,
    [chats.subtask.address]: null,
    [sleeper]: 30,
    [finished.address]: 30,
  };
  const before = {};
  for (const [address, days] of Object.entries(daysToAlarm)) {
    const settled = async () => {
      before[address] = await app.probe(address, "inspect");
      const { alarmInMs, awake, timers } = before[address];
      return { days: alarmInMs && Math.round(alarmInMs / 86_400_000), awake, timers };
    };
    // The one timer in the isolate is the Worker's keep-alive for the SSE response.
    await expect.poll(settled).toEqual({ days, awake: 0, timers: 1 });
  }

  // workerd's own clock cannot be injected. It evicts an object after 10 s, unless something holds it open.
  await sleep(13_000);
  for (const [address, { starts, alarms, rowsWritten }] of Object.entries(before)) {
    expect(await app.probe(address, "inspect"), address).toMatchObject({ starts: starts + 1, alarms, rowsWritten });
  }

  await app.advance(30 * 86_400_000, sleeper);
  await expect.poll(() => tabs[3].text).toBe("Owls.");
});
