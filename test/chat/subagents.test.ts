import { describe, expect, test } from "vitest";
import { deriveId } from "../../src/engine/ids.ts";
import { sharedApp } from "../harness/app.ts";
import { TRANSPORTS, textOf, toolOf, userMessage } from "../harness/stock-client.ts";
import { watching } from "../harness/watcher.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const refund = callTool("refund", { amount: 20 });
const resultIn = (prompt) => prompt.findLast(({ role }) => role === "tool").content;

/** A manager that hands a job to its clerk, who gives these replies. */
async function delegated(replies, { kind, intern = [], after = [["All done."]] } = {}) {
  const chat = await app.chat([[callTool("clerk", { prompt: "Settle order 7" })], ...after], { agent: "manager" });
  app.world.script(`${chat.id}/clerk`, ...replies);
  app.world.script(`${chat.id}/intern`, ...intern);
  const tab = chat.tab(kind);
  tab.sendMessage({ text: "Help" });
  const pending = async () => (await chat.until("waiting")).pendingApprovals[0];
  return { chat, tab, pending, clerkPrompts: () => app.world.prompts(`${chat.id}/clerk`) };
}

test.each(TRANSPORTS)(
  "over %s, its progress streams into the parent's message, and the model gets only its answer",
  async (kind) => {
    const speaking = gate();
    const { chat, tab, clerkPrompts } = await delegated(
      [
        ["Looking.", callTool("lookup")],
        ["It is ", speaking, "settled."],
      ],
      { kind, after: [["All done."], ["Bye."]] },
    );
    await expect.poll(() => textOf(tab.tool("clerk")?.output)).toBe("Looking.It is ");
    expect(tab.tool("clerk").preliminary).toBe(true);
    speaking.open();
    await chat.agrees(tab);

    expect(toolOf([tab.tool("clerk").output], "lookup").output).toBe("lookup done");
    expect(clerkPrompts()[0]).toEqual([{ role: "user", content: "Settle order 7" }]);
    expect(chat.effects("lookup")).toMatchObject([{ auth: { subject: "alice" } }]);
    await tab.sendMessage({ text: "Thanks" });
    expect(chat.prompts().slice(1).map(resultIn)).toEqual(["It is settled.", "It is settled."]);
    await expect.poll(async () => (await chat.spans()).filter(({ kind }) => kind === "llm")).toHaveLength(5);
  },
);

describe("its approvals", () => {
  test("surface in the parent's chat, where its own token answers them, across a crash, for one execution", async () => {
    const { chat, tab, pending } = await delegated([[refund], ["Refunded."]]);
    const approval = await pending();
    expect(approval).toMatchObject({ chatId: chat.id, toolName: "refund", input: { amount: 20 } });
    await expect
      .poll(() => tab.lastMessage.parts)
      .toContainEqual({ type: "data-stint-approval", id: approval.id, data: approval });
    expect((await app.call("chats.act", chat.id, { type: "undo" })).code).toBe("approval_pending");
    await expect.poll(() => app.probe(chat.address, "inspect")).toMatchObject({ alarmInMs: null, awake: 0 });

    await app.crash();
    const [late, watcher] = [await chat.reload(), await watching(app, chat, "manager")];
    late.resumeStream();
    const answers = await Promise.all([1, 2].map(() => chat.answer(approval.id, { approved: true })));
    expect(answers).toMatchObject([1, 2].map(() => ({ status: 200, body: { status: "approved", actor: "alice" } })));
    expect((await chat.read()).pendingApprovals).toEqual([]);
    await expect.poll(() => late.text).toBe("All done.");
    await chat.agrees(late);
    await watcher.agrees();

    expect((await chat.answer(approval.id, { approved: false })).status).toBe(409);
    expect(chat.effects("refund")).toMatchObject([{ input: { amount: 20 } }]);
    await expect
      .poll(() =>
        chat
          .effects()
          .map(({ name }) => name)
          .filter((name) => name !== "refund"),
      )
      .toEqual(["onApprovalRequested", "onApprovalResolved"]);
  });

  test("from two agents down, an operator's approval refuses the chat's token, and its message waits", async () => {
    const { chat, pending } = await delegated([[callTool("intern", { prompt: "Pay" })], ["Paid."]], {
      intern: [[callTool("wire")], ["Wired."]],
      after: [["All done."], ["Yes."]],
    });
    const { id } = await pending();
    expect((await chat.answer(id, { approved: true })).status).toBe(403);
    const waiting = chat.send({ messages: [userMessage("Done yet?")] });
    await expect.poll(async () => (await app.get(`${chat.path}/messages`)).queued).toHaveLength(1);
    await expect.poll(async () => (await app.get(`/v1/approvals?chatId=${chat.id}`)).data).toMatchObject([{ id }]);
    await app.call("approvals.answer", await pending(), { approved: true });
    expect((await waiting).body).toContain("Yes.");
    expect(chat.effects("wire")).toHaveLength(1);
  });

  test('"never mind" supersedes one, and approving later is refused', async () => {
    const { chat, pending, clerkPrompts } = await delegated([[refund], ["Not refunded."]], {
      after: [["Nothing done."], ["Fine."]],
    });
    const { id } = await pending();
    expect((await chat.send({ messages: [userMessage("Never mind")] })).body).toContain("Fine.");
    expect((await chat.answer(id, { approved: true })).body.error.message).toMatch(/already superseded/);
    expect([chat.effects("refund"), resultIn(clerkPrompts()[1])]).toEqual([[], expect.stringMatching(/did not run/)]);
  });

  test("stop reaches the sub-agent, and denies them", async () => {
    const { chat, tab, pending } = await delegated([[refund]]);
    const { id, runId } = await pending();
    await app.post(`${chat.path}/stop`, undefined, chat.token);
    expect((await chat.answer(id, { approved: true })).status).toBe(409);
    await app.run(runId).until("CANCELED");
    await chat.agrees(tab);
    expect([tab.lastMessage.parts.at(-1).data.status, tab.tool("clerk").state, chat.effects("refund")]).toEqual([
      "denied",
      "output-error",
      [],
    ]);
    await expect
      .poll(() => chat.effects("onApprovalResolved"))
      .toMatchObject([{ approval: { status: "denied", actor: "alice" } }]);
  });

  test("one that was approved just ahead of a stop is shown as approved, and outlasts a regeneration", async () => {
    const { chat, pending } = await delegated([[refund], [gate()]]);
    const { id, runId } = await pending();
    const watcher = await watching(app, chat, "manager");
    await app.probe(chat.address, "delayMessages");
    await app.post(`/v1/runs/${runId}/approvals/${id}`, { approved: true });
    await expect.poll(() => chat.effects("refund")).toHaveLength(1);
    await app.post(`${chat.path}/stop`, undefined, chat.token);
    await app.probe(chat.address, "takeMessages");

    const shown = async () => (await chat.messages())[1].parts.find((part) => part.id === id).data.status;
    await expect.poll(shown).toBe("approved");
    await watcher.agrees();
    await expect.poll(() => chat.effects("onApprovalResolved")).toMatchObject([{ approval: { status: "approved" } }]);
    expect((await chat.answer(id, { approved: false })).body.error.message).toMatch(/already approved/);

    await app.call("chats.act", chat.id, { type: "regenerate" });
    await chat.until("idle");
    expect([await shown(), resultIn(chat.prompts()[1])]).toEqual([
      "approved",
      expect.stringMatching(/outcome is unknown/),
    ]);
  });
});

test("killed in the sub-agent's answer: its tool and the parent's model call are not repeated", async () => {
  const speaking = gate();
  const { chat } = await delegated([[callTool("lookup")], ["Lost", speaking], ["Settled."]]);
  await speaking.reached;
  await app.crash();
  await chat.until("idle");
  expect([resultIn(chat.prompts()[1]), chat.prompts().length, chat.effects("lookup").length]).toEqual([
    "Settled.",
    2,
    1,
  ]);
});

test("its failure is the tool's error", async () => {
  const { chat, tab } = await delegated([[httpError(400, "No such model.")]]);
  await expect.poll(() => tab.text).toBe("All done.");
  expect(resultIn(chat.prompts()[1])).toMatch(/did not complete: A model call failed/);
});

test("no client can chat with a sub-agent, and one that is not listed is an error that says so", async () => {
  const direct = await app.chat([], { agent: "clerk" });
  expect((await direct.send({ messages: [userMessage("Hi")] })).body.error.code).toBe("unknown_agent");
  const chat = await app.chat([[callTool("unlisted", { prompt: "Go" })], ["Sorry."]], { agent: "manager" });
  await chat.send({ messages: [userMessage("Hi")] });
  expect(resultIn(chat.prompts()[1])).toMatch(/createApp\({ subagents }\)/);
});

test("a task can use an agent as a tool", async () => {
  const [scope, deciding] = [crypto.randomUUID(), gate()];
  app.world.script(scope, [deciding, callTool("clerk", { prompt: "Go" })], ["Delegated."]);
  const run = await app.trigger("delegator", {}, scope);
  // Outside a chat, a sub-agent's chatId is its own run's id, which is derived from its place in the parent.
  app.world.script(`${deriveId("run", run.id, "generateText#0/0/call_clerk")}/clerk`, ["Filed."]);
  deciding.open();
  expect([(await run.finished()).output, resultIn(app.world.prompts(scope)[1])]).toEqual(["Delegated.", "Filed."]);
});

describe("a task as a tool", () => {
  async function importing(input) {
    const chat = await app.chat([[callTool("importer", input)], ["Imported."]], { agent: "manager" });
    const tab = chat.tab();
    tab.sendMessage({ text: "Import" });
    await expect.poll(() => tab.tool("importer")).toMatchObject({ preliminary: true, output: { rows: 10 } });
    const runId = async () => (await chat.spans()).find(({ kind }) => kind === "run")?.attributes.runId;
    await expect.poll(runId).toBeDefined();
    const run = app.run(await runId());
    await run.until("WAITING");
    return { chat, tab, run };
  }

  test("streams its progress likewise", async () => {
    const { chat, tab, run } = await importing({});
    await app.advance(86_400_000, run.address);
    await chat.agrees(tab);
    expect([tab.tool("importer").output, resultIn(chat.prompts()[1])]).toEqual([{ rows: 20 }, '{"rows":20}']);
  });

  test("keeps its approvals from the person who is chatting", async () => {
    const { chat, run } = await importing({ approval: true });
    const [{ id }] = (await run.read()).pendingApprovals;
    expect([(await chat.read()).pendingApprovals, (await chat.answer(id, { approved: true })).status]).toEqual([
      [],
      404,
    ]);
  });
});
