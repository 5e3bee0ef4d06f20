import { describe, expect, test } from "vitest";
import { StintChatTransport } from "../../src/client/index.ts";
import { sharedApp } from "../harness/app.ts";
import { openSession } from "../harness/session.ts";
import { TRANSPORTS } from "../harness/stock-client.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const agent = "described";

/** A stock client, and the statuses that it has been told. */
function listening(chat, kind, init) {
  const heard = [];
  const onData = ({ type, data }) => type === "data-stint-status" && heard.push(data);
  return Object.assign(chat.tab(kind, { onData, ...init }), { heard });
}

describe.each(TRANSPORTS)("over %s", (kind) => {
  test("a fixed reply and a PublicError reach every tab", async () => {
    const chat = await app.chat([], { agent });
    const other = openSession(app, chat, { agent });
    const tab = chat.tab(kind, { body: { clientData: { closed: true } } });
    await tab.sendMessage({ text: "Hi" });
    await chat.agrees(tab);
    await other.settles("Hi", "We open at nine.");

    const blocked = await chat.reload(kind, { body: { clientData: { blocked: true } } });
    await blocked.sendMessage({ text: "Please" });
    expect(blocked.error.message).toBe("Your account is on hold.");
    await other.until({ error: { code: "turn_failed", message: "Your account is on hold." } });
  });

  test("a durable agent's reply has the same metadata in every client, through a crash and an approval", async () => {
    const speaking = gate();
    const replies = [callTool("lookup"), ["Wait", speaking], callTool("refund", { amount: 5 }), "Done."];
    const chat = await app.chat(replies, { agent });
    const other = openSession(app, chat, { agent });
    const transport = new StintChatTransport({ baseUrl: app.url, token: chat.token, agent });
    const sender = chat.tab(kind, { transport });
    sender.sendMessage({ text: "Refund it" });
    await expect.poll(() => sender.text).toBe("Wait");
    const { began } = sender.lastMessage.metadata;
    await expect.poll(() => other.view.messages[1]?.metadata).toEqual({ began, usage: { tokens: 18 } });

    await app.crash();
    const tab = await chat.reload(kind);
    await tab.resumeStream();
    for (const client of [tab, sender]) await chat.agrees(client);
    await tab.answer("refund", true);
    await expect.poll(() => tab.text).toBe("Done.");
    await chat.agrees(tab);
    await other.settles("Refund it", "Done.");
    expect(tab.lastMessage.metadata).toEqual({ began, usage: { tokens: 54 } });
    expect(chat.effects().map(({ name }) => name)).toEqual(["lookup", "refund"]);
  });

  test("a quiet turn tells every client why, stores nothing for it, and takes that back", async () => {
    const [thinking, looking] = [gate(), gate()];
    const chat = await app.chat([[thinking, callTool("lookup")], "Found.", "Next."]);
    chat.plan("lookup", looking);
    const other = openSession(app, chat);
    const tab = listening(chat, kind);
    tab.sendMessage({ text: "Hi" });
    await thinking.reached;
    await app.advance(11_000, chat.address);
    await other.until({ working: { reason: "thinking" }, status: expect.stringMatching(/submitted|streaming/) });
    thinking.open();
    await looking.reached;
    await other.until({ working: null });

    const rowsOf = (table) => app.probe(chat.address, "sql", `SELECT * FROM ${table}`);
    const stored = () => Promise.all(["records", "entries", "outbox"].map(rowsOf));
    await app.advance(4000, chat.address);
    await expect.poll(() => rowsOf("outbox")).toEqual([]);
    const before = await stored();
    await app.advance(7000, chat.address);
    const running = { reason: "tool", tools: ["lookup"] };
    await other.until({ working: running });
    expect(await stored()).toEqual(before);

    const queued = listening(chat, kind);
    queued.sendMessage({ text: "Also" });
    await expect.poll(() => queued.heard).toEqual([{ reason: "queued", tools: [] }]);
    looking.open();
    await other.settles("Hi", "Found.", "Also", "Next.");
    await expect.poll(() => [tab.text, queued.text]).toEqual(["Found.", "Next."]);
    expect(tab.heard).toEqual([{ reason: "thinking", tools: [] }, null, running, null]);
    expect(queued.heard.slice(1)).toEqual([null]);
  });

  test("a turn at rest says so once, and to whoever joins after it has slept", async () => {
    const scope = crypto.randomUUID();
    const chat = await app.chat([callTool("research", { scope, topic: "owls", nap: "1h" }), "Owls."]);
    const tab = listening(chat, kind);
    tab.sendMessage({ text: "Go" });
    const running = { reason: "tool", tools: ["research"] };
    await expect.poll(() => tab.heard).toEqual([running]);
    await expect.poll(() => app.probe(chat.address, "inspect")).toMatchObject({ alarmInMs: null, awake: 0 });
    await chat.evict();

    const late = listening(chat, kind, { messages: await chat.messages() });
    late.resumeStream();
    await expect.poll(() => late.heard).toEqual([running]);
    await openSession(app, chat).until({ working: running });
    await app.advance(3_600_000, `run:${app.world.effects(scope)[0].runId}`);
    await expect.poll(() => late.text).toBe("Owls.");
    for (const client of [tab, late]) await chat.agrees(client);
    expect([tab.heard, late.heard]).toEqual([
      [running, null],
      [running, null],
    ]);
  });
});

test("a public token that reads, follows or cancels a run is not told what its provider said", async () => {
  const scope = crypto.randomUUID();
  const refusal = httpError(401, "Organisation org-123 is suspended.");
  app.world.script(scope, refusal, refusal);
  const run = await app.trigger("drafter", {}, scope);
  expect((await run.finished()).error.message).toContain("org-123");
  const token = await app.token({ read: { runs: [run.id] }, write: { runs: [run.id] } });

  expect(await app.get(`${run.path}/events`)).toContain("org-123");
  const seen = [
    app.get(run.path, token),
    app.get(`${run.path}/events`, token),
    app.post(`${run.path}/cancel`, {}, token),
  ];
  for (const text of (await Promise.all(seen)).map((body) => JSON.stringify(body))) {
    expect(text).toContain("A model call failed. Please try again.");
    expect(text).not.toContain("org-123");
  }
});

test.each([{}, { telemetry: { isEnabled: false } }])(
  "workerd refuses a plain call outside a step: %o",
  async (plain) => {
    const run = await app.trigger("drafter", { plain });
    expect(await run.finished()).toMatchObject({ attempt: 1, error: { message: expect.stringContaining("durable(") } });
    expect(app.world.prompts(run.scope)).toEqual([]);
  },
);
