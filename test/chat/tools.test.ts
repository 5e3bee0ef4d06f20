import { describe, expect, test } from "vitest";
import { PROVIDER_KEY, sharedApp } from "../harness/app.ts";
import { TRANSPORTS, toolOf } from "../harness/stock-client.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const lastResult = (chat) =>
  chat
    .prompts()
    .at(-1)
    .findLast(({ role }) => role === "tool").content;

async function converse(replies, plan, options) {
  const chat = await app.chat(replies);
  if (plan) chat.plan(...plan);
  const tab = chat.tab("websocket", options);
  await tab.sendMessage({ text: "Go" });
  await chat.agrees(tab);
  return { chat, tab };
}

describe("tools on the server", () => {
  test("tools of one step run in parallel, and only once the model's step has finished", async () => {
    const [speaking, first, second] = [gate(), gate(), gate()];
    const chat = await app.chat([
      [callTool("lookup", { n: 1 }, "a"), callTool("lookup", { n: 2 }, "b"), speaking],
      ["Both."],
    ]);
    chat.plan("lookup", first, second);
    const tab = chat.tab();
    tab.sendMessage({ text: "Go" });
    await expect.poll(() => tab.tool("lookup")).toMatchObject({ state: "input-streaming", input: { n: 2 } });
    expect(chat.effects()).toEqual([]);

    speaking.open();
    await Promise.all([first.reached, second.reached]);
    second.open();
    first.open();
    await chat.agrees(tab);
    expect(new Set(chat.effects().map(({ idempotencyKey }) => idempotencyKey)).size).toBe(2);
  });

  test("a tool gets one attempt, and its error goes to the model", async () => {
    const { chat, tab } = await converse(
      [[callTool("lookup")], ["Sorry."]],
      ["lookup", httpError(500, "No such order.")],
    );
    expect([chat.effects().length, tab.tool("lookup").state]).toEqual([1, "output-error"]);
    expect(lastResult(chat)).toContain("No such order.");
  });

  test("a policy can give it more, under one idempotency key", async () => {
    const { chat } = await converse([[callTool("flaky")], ["Done."]], ["flaky", httpError(500)]);
    const [first, second] = chat.effects();
    expect([second.idempotencyKey, lastResult(chat)]).toEqual([first.idempotencyKey, "flaky done"]);
  });

  test("after a timeout, the outcome is said to be unknown", async () => {
    const { chat } = await converse([[callTool("slow")], ["Not sure."]], ["slow", gate()]);
    expect(lastResult(chat)).toMatch(/timed out.*unknown/);
  });

  test("bad input and unknown tools go back to the model", async () => {
    const { chat, tab } = await converse([[callTool("refund", { amount: "lots" }), callTool("teleport")], ["Oops."]]);
    expect([tab.text, chat.effects(), (await chat.read()).status]).toEqual(["Oops.", [], "idle"]);
  });

  test("a class instance with a BigInt reaches the model and the client as JSON", async () => {
    const { chat, tab } = await converse([[callTool("receipt")], ["Here."]]);
    const output = { total: "12", at: "1970-01-01T00:00:00.000Z" };
    expect([tab.tool("receipt").output, JSON.parse(lastResult(chat))]).toEqual([output, output]);
  });

  test("a generator's progress is shown before its result", async () => {
    const working = gate();
    const chat = await app.chat([[callTool("progress")], ["Done."]]);
    chat.plan("progress", working);
    const tab = chat.tab();
    tab.sendMessage({ text: "Go" });
    await expect.poll(() => tab.tool("progress")).toMatchObject({ output: "half", preliminary: true });
    working.open();
    await chat.agrees(tab);
    expect(lastResult(chat)).toBe("progress done");
  });

  test("a transform that delays the stream changes nothing", async () => {
    const replies = [["one two three ", callTool("lookup")], ["four five"]];
    const { tab } = await converse(replies, undefined, { body: { clientData: { smooth: true } } });
    expect(tab.text).toBe("one two three four five");
  });

  test("a reply that ends on a tool's result does not make the client resend for ever", async () => {
    let responses = 0;
    const options = { body: { clientData: { steps: 1 } }, onFinish: () => responses++ };
    const { chat } = await converse([[callTool("lookup")]], undefined, options);
    expect([responses, chat.prompts().length]).toEqual([2, 1]);
  });

  test("stop during a tool says that its outcome is unknown, and keeps a finished sibling's result", async () => {
    const chat = await app.chat([[callTool("lookup"), callTool("flaky")], ["Next."]]);
    chat.plan("flaky", gate());
    const tab = chat.tab();
    tab.sendMessage({ text: "Go" });
    await expect.poll(() => tab.tool("lookup")?.state).toBe("output-available");
    await app.post(`${chat.path}/stop`);
    await chat.agrees(tab);
    await tab.sendMessage({ text: "And?" });
    const results = chat.prompts()[1].filter(({ role }) => role === "tool");
    expect(results).toMatchObject([
      { content: "lookup done" },
      { content: expect.stringMatching(/outcome is unknown/) },
    ]);
  });
});

describe("what a tool keeps back", () => {
  test("its toModelOutput holds on later turns", async () => {
    const { chat, tab } = await converse([[callTool("customer")], ["Hi, Al."], ["Again."]]);
    await tab.sendMessage({ text: "More" });
    expect([tab.tool("customer").output.card, lastResult(chat)]).toEqual(["4111", "Al"]);
  });

  test("one that fails on the stored JSON hides the result, and the chat goes on", async () => {
    const { chat, tab } = await converse([[callTool("calendar")], ["In 1970."], ["Bye."]]);
    await tab.sendMessage({ text: "Thanks" });
    expect([tab.text, chat.prompts()[2][2].content]).toEqual(["Bye.", expect.stringMatching(/no longer be shown/)]);
  });

  test("a secret in its error reaches neither the model nor the browser", async () => {
    const { chat, tab } = await converse(
      [[callTool("lookup")], ["Sorry."]],
      ["lookup", httpError(401, `Bad key ${PROVIDER_KEY}`)],
    );
    expect(JSON.stringify([tab.json, chat.prompts()])).not.toContain(PROVIDER_KEY);
    expect(tab.tool("lookup").errorText).toContain("[redacted]");
  });
});

describe("a client's tool behind an approval", () => {
  test("that a rule denies starts no continuation", async () => {
    const { chat, tab } = await converse([[callTool("banned")], ["Cannot."], ["EXTRA"]]);
    expect([tab.text, chat.prompts().length]).toEqual(["Cannot.", 2]);
  });

  test("refuses a result before the approval, so the client does not resend for ever", async () => {
    const { chat, tab } = await converse([[callTool("camera")]]);
    await tab.addToolOutput({ tool: "camera", toolCallId: "call_camera", output: "photo" });
    await expect.poll(() => tab.error?.message).toMatch(/must be approved first/);
    expect((await chat.read()).pendingApprovals).toHaveLength(1);
  });
});

describe.each(TRANSPORTS)("tools in the %s client", (kind) => {
  test("the client's result continues the message, and a resume does not run the tool again", async () => {
    const chat = await app.chat([[callTool("locate", { precise: true })], ["You are in Oslo."]]);
    let runs = 0;
    const onToolCall = ({ toolCall: { toolCallId } }) => {
      runs++;
      tab.addToolOutput({ tool: "locate", toolCallId, output: { city: "Oslo" } });
    };
    const tab = chat.tab(kind, { onToolCall });
    await tab.sendMessage({ text: "Where am I?" });
    await expect.poll(() => tab.text).toBe("You are in Oslo.");
    await chat.agrees(tab);
    expect(lastResult(chat)).toBe('{"city":"Oslo"}');

    await tab.resumeStream();
    await chat.agrees(tab);
    expect(runs).toBe(1);
  });

  test("a call that is never answered gives way to the next message", async () => {
    const chat = await app.chat([[callTool("locate")], ["Fine."]]);
    const tab = chat.tab(kind);
    await tab.sendMessage({ text: "Where am I?" });
    expect((await chat.read()).status).toBe("waiting");
    await tab.sendMessage({ text: "Forget it" });
    expect([tab.text, lastResult(chat)]).toEqual(["Fine.", expect.stringMatching(/gave no result/)]);
  });
});

describe("a task as a tool", () => {
  async function waiting(kind) {
    const scope = crypto.randomUUID();
    const chat = await app.chat([
      ["Looking. ", callTool("research", { scope, topic: "owls", nap: "1d" })],
      ["Owls it is."],
    ]);
    const tab = chat.tab(kind, { body: { clientData: { plan: "pro" } } });
    tab.sendMessage({ text: "Research owls" });
    await expect.poll(() => app.world.effects(scope)).toHaveLength(1);
    const [search] = app.world.effects(scope);
    const run = app.run(search.runId, scope);
    await run.until("WAITING");
    return { chat, tab, run, search };
  }

  test.each(TRANSPORTS)("the chat sleeps while it waits, and the same %s request finishes", async (kind) => {
    const { chat, tab, run, search } = await waiting(kind);
    expect(search).toMatchObject({ auth: { subject: "alice" }, clientData: { plan: "pro" } });
    expect(await run.read()).toMatchObject({ chatId: chat.id, runOn: "object" });
    await expect.poll(() => app.probe(chat.address, "inspect")).toMatchObject({ alarmInMs: null, awake: 0 });
    await chat.evict();

    const late = await chat.reload(kind);
    expect(late.tool("research").state).toBe("input-available");
    late.resumeStream();
    await expect.poll(() => late.status).toBe("streaming");
    await chat.evict();
    await app.advance(86_400_000, run.address);

    await chat.agrees(tab);
    await chat.agrees(late);
    expect([tab.text, tab.tool("research").output.found]).toEqual(["Looking. Owls it is.", "all about owls"]);
    expect([chat.prompts().length, run.effects().length]).toEqual([2, 1]);
  });

  test("stop cancels the subtask", async () => {
    const { chat, tab, run } = await waiting();
    await chat.evict();
    await app.post(`${chat.path}/stop`);
    await run.until("CANCELED");
    await chat.agrees(tab);
    expect([tab.text, chat.prompts().length]).toEqual(["Looking. ", 1]);
  });

  test("a subtask's failure is the tool's error", async () => {
    const scope = crypto.randomUUID();
    app.world.plan(scope, "search", httpError(500, "The index is down."));
    const { chat } = await converse([[callTool("research", { scope, topic: "owls" })], ["Sorry."]]);
    expect(toolOf(await chat.messages(), "research").errorText).toMatch(
      /"research" did not complete: The index is down/,
    );
  });
});
