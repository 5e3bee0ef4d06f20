import { mockChatAgent, mockTask, scriptedModel } from "stint/test";
import { expect, test } from "vitest";
import { assistant } from "../src/agent.ts";
import { remind } from "../src/tasks.ts";

test("a reminder outlasts a crash and a day's wait", async () => {
  const app = mockTask(remind);
  const run = await app.trigger({ text: "stretch", seconds: 86_400 });
  await app.crash();
  await app.advance("1d");
  expect(await run.result()).toMatchObject({ text: "stretch" });
});

test("the assistant asks before it sets a reminder", async () => {
  const model = scriptedModel([{ toolCalls: [{ name: "remind", input: { text: "stretch" } }] }, "As you like."]);
  const chat = mockChatAgent(assistant, { model, tasks: [remind] });
  expect((await chat.send("Remind me to stretch")).pendingApprovals).toMatchObject([{ toolName: "remind" }]);
  expect((await chat.deny("remind")).text).toBe("As you like.");
});
