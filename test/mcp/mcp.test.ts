import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SECRET, sharedApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const script = ".cache/test/mcp.js";
beforeAll(() => bundle("test/mcp/worker.ts", script));
const app = sharedApp({ script });

const clients = [];
afterAll(() => Promise.all(clients.map((client) => client.close())));

/** The official client. `call` gives a tool's answer, and `refusal` the text of its error. */
async function connect(token = SECRET, mode = "auto", path = "/stint/mcp") {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(path, app.url), { requestInit }));
  clients.push(client);
  async function text(name, input, failed) {
    const { content, isError = false } = await client.callTool({ name, arguments: input });
    expect(isError, content[0].text).toBe(failed);
    expect(content[0].text.length).toBeLessThan(24_000);
    return content[0].text;
  }
  const call = async (name, input = {}) => JSON.parse(await text(name, input, false));
  async function whole(piece) {
    expect(piece.text.isWellFormed()).toBe(true);
    return piece.text + (piece.read_more ? await whole(await call("read_more", piece.read_more)) : "");
  }
  const tools = async () => (await client.listTools()).tools;
  return { client, call, whole, tools, refusal: (name, input) => text(name, input, true) };
}

let mcp;
beforeAll(async () => {
  mcp = await connect();
});

async function startChat(replies, options) {
  const { chatId } = await mcp.call("start_agent_chat", { agentId: "support", ...options });
  app.world.script(chatId, ...replies);
  return { chatId, send: (message, more) => mcp.call("send_agent_message", { chatId, message, ...more }) };
}

async function run(taskId, payload, options) {
  const { runId } = await mcp.call("trigger_task", { taskId, payload, options });
  return mcp.call("wait_for_run_to_complete", { runId });
}

describe.each([
  ["the stateless protocol", { pin: "2026-07-28" }],
  ["the protocol with a handshake", "legacy"],
])("over %s", (_, mode) => {
  test("a chat with an approval is an ordinary chat", async () => {
    const { call, refusal } = await connect(SECRET, mode);
    const { chatId } = await call("start_agent_chat", { agentId: "support", title: "A refund" });
    app.world.script(chatId, ["One moment.", callTool("refund", { amount: 48 })], ["Refunded."]);

    const asked = await call("send_agent_message", { chatId, message: "Refund me" });
    expect(asked).toMatchObject({
      status: "waiting",
      reply: "One moment.",
      next: expect.stringContaining("answer_approval"),
    });
    const [{ approvalId, ...approval }] = asked.pendingApprovals;
    expect(approval).toMatchObject({ toolName: "refund", input: { amount: 48 } });
    expect(app.world.effects(chatId)).toEqual([]);

    expect(await call("answer_approval", { approvalId, chatId, approved: true })).toMatchObject({
      approval: { status: "approved" },
      status: "idle",
      reply: "One moment.\n\nRefunded.",
      toolCalls: [{ name: "refund", state: "output-available" }],
    });
    expect(await refusal("answer_approval", { approvalId, chatId, approved: false })).toContain("approved");
    expect(app.world.effects(chatId)).toMatchObject([{ name: "refund", input: { amount: 48 } }]);

    await expect
      .poll(async () => (await call("list_chats", { q: "a REFUND" })).data)
      .toContainEqual(expect.objectContaining({ chatId, title: "A refund" }));
    expect(await call("close_agent_chat", { chatId })).toEqual({ chatId, status: "closed" });
    expect(await refusal("send_agent_message", { chatId, message: "Hello?" })).toContain("chat_closed");
    expect(await app.get(`/stint/v1/chats/${chatId}`)).toMatchObject({ title: "A refund", status: "closed" });
    expect((await app.get(`/stint/v1/chats/${chatId}/messages`)).data).toMatchObject([{ role: "user" }, {}]);
  });

  test("a task is found, run and replayed", async () => {
    const { call } = await connect(SECRET, mode);
    expect((await call("list_tasks")).data).toContainEqual({
      id: "greet",
      description: "Greets someone",
      payloadSchema: expect.objectContaining({ required: ["name"] }),
    });
    const trigger = { taskId: "greet", payload: { name: "all" }, options: { idempotencyKey: crypto.randomUUID() } };
    const started = await call("trigger_task", trigger);
    expect(Object.keys(started)).toEqual(["runId", "next"]); // and no token
    expect(await call("trigger_task", trigger)).toEqual(started);

    const replayed = await call("replay_run", { runId: started.runId, idempotencyKey: "é" });
    expect(await call("replay_run", { runId: started.runId, idempotencyKey: "é" })).toEqual(replayed);
    expect(replayed.runId).not.toBe(started.runId);
    await call("wait_for_run_to_complete", { runId: started.runId });
    const forked = await call("fork_run", { runId: started.runId, from: "compose" });
    expect(forked.runId).not.toBe(started.runId);
    expect(await mcp.refusal("resume_run", { runId: started.runId })).toContain("COMPLETED");
    for (const { runId } of [started, replayed, forked]) {
      expect(await call("wait_for_run_to_complete", { runId })).toMatchObject({ output: "Hello, all" });
    }
  });
});

describe("chats", () => {
  test("a wait that times out says how to go on, and the turn is not disturbed", async () => {
    const thinking = gate();
    const { chatId, send } = await startChat([[thinking, "Here it is."]]);
    const { status, next, replyId } = await send("Hello", { timeoutInSeconds: 0 });
    expect([status, next]).toEqual(["running", expect.stringContaining("get_agent_reply")]);
    await app.post(`/stint/v1/chats/${chatId}/messages`, { text: "Your parcel has shipped." });
    thinking.open();
    expect(await mcp.call("get_agent_reply", { chatId, replyId })).toMatchObject({ reply: "Here it is." });
    expect(await mcp.call("get_agent_reply", { chatId })).toMatchObject({ reply: "Your parcel has shipped." });
  });

  test("a message that steers the turn in progress gets that turn's reply", async () => {
    const thinking = gate();
    const replies = [[thinking, callTool("clerk", { prompt: "Look" })], ["Looked."], ["Both done."]];
    const { chatId, send } = await startChat(replies, { agentId: "desk", clientData: { plan: "pro" } });
    const first = await send("One thing", { timeoutInSeconds: 0 });
    await thinking.reached;
    const { replyId } = await send("And another", { timeoutInSeconds: 0 });
    thinking.open();
    const answer = await mcp.call("get_agent_reply", { chatId, replyId });
    expect(answer).toMatchObject({ replyId: first.replyId, reply: "Both done." });
  });

  test("a turn that fails says so, without the provider's words", async () => {
    const { send } = await startChat([[httpError(400, "hunter2")], ["Better now."]]);
    const failed = await send("Hello");
    expect(failed).toMatchObject({ status: "idle", error: expect.any(String) });
    expect(JSON.stringify(failed)).not.toContain("hunter2");
    expect(await send("Again")).toEqual({
      chatId: failed.chatId,
      status: "idle",
      replyId: expect.any(String),
      reply: "Better now.",
    });
  });

  test("clientData goes with each message, and a sub-agent's approval is answered in the chat", async () => {
    expect((await mcp.call("list_agents")).data).toMatchObject([
      { id: "desk", description: "Passes refunds to a clerk", clientDataSchema: { required: ["plan"] } },
      { id: "support" },
    ]);
    const replies = [
      [callTool("clerk", { prompt: "Refund" })],
      [callTool("refund", { amount: 5 })],
      ["No."],
      ["Sorry."],
    ];
    const { chatId, send } = await startChat(replies, { agentId: "desk", clientData: { plan: "pro" } });
    const [{ approvalId }] = (await send("Refund me")).pendingApprovals;
    expect(app.world.prompts(chatId)[0][0].content).toBe("The plan is pro.");
    const answered = await mcp.call("answer_approval", { approvalId, chatId, approved: false, reason: "Too late" });
    expect(answered).toMatchObject({ approval: { status: "denied" }, status: "idle", reply: "Sorry." });
    expect(app.world.effects(chatId)).toEqual([]);
    expect(await mcp.refusal("send_agent_message", { chatId, message: "Hi", clientData: {} })).toContain("plan");
  });
});

describe("runs", () => {
  test("a wait that times out says how to go on, and the run can be cancelled", async () => {
    const { runId } = await mcp.call("trigger_task", {
      taskId: "greet",
      payload: { name: "" },
      options: { delay: "1d" },
    });
    expect(await mcp.call("wait_for_run_to_complete", { runId, timeoutInSeconds: 0.05 })).toMatchObject({
      status: "DELAYED",
      next: expect.stringContaining("wait_for_run_to_complete"),
    });
    expect(await mcp.call("cancel_run", { runId })).toMatchObject({ runId, status: "CANCELED" });
  });

  test("a wait ends at an approval, whose input can be read whole before it is answered", async () => {
    const input = { body: "word ".repeat(5000) };
    const { runId, pendingApprovals } = await run("publish", input);
    expect(JSON.parse(await mcp.whole(pendingApprovals[0].input))).toEqual(input);
    const { approvalId } = pendingApprovals[0];
    const list = async () => (await mcp.call("list_approvals", { runId })).data;
    await expect.poll(list).toMatchObject([{ approvalId }]);
    expect(JSON.parse(await mcp.whole((await list())[0].input))).toEqual(input);
    expect(await mcp.call("answer_approval", { approvalId, runId, approved: true })).toMatchObject({
      output: "approved",
    });
  });
});

test("a run is found by the short id that the dashboard shows", async () => {
  const { runId } = await run("long", { steps: 1 });
  const read = () => mcp.call("get_run_details", { runId: runId.slice(0, 12) });
  await expect.poll(read).toMatchObject({ runId });
});

describe("short answers", () => {
  test("a long output, schema and trace are cut, and the rest can be had", async () => {
    const { runId, output } = await run("long", { steps: 40 });
    expect(output.cut).toBe("24002 more characters");
    expect(await mcp.whole(output)).toBe(`!${"🙂".repeat(15_000)}`);

    const first = await mcp.call("list_tasks", { limit: 2 });
    const [{ id, payloadSchema }] = (await mcp.call("list_tasks", { cursor: first.nextCursor })).data;
    expect([...first.data.map((task) => task.id), id]).toEqual(["fail", "greet", "long"]);
    expect(JSON.parse(await mcp.whole(payloadSchema)).required).toEqual(["steps"]);

    async function steps(cursor) {
      const { data, nextCursor } = (await mcp.call("get_run_details", { runId, cursor })).trace;
      expect(data.length).toBeLessThan(40);
      const done = data.filter(({ kind, status }) => kind === "step" && status === "ok");
      return [...done, ...(nextCursor ? await steps(nextCursor) : [])];
    }
    await expect.poll(() => steps()).toHaveLength(40);
    const { attributes } = (await steps())[39];
    expect(attributes.text).toMatch(/^{"output":"xxx/);
    expect(JSON.parse(await mcp.whole(attributes))).toMatchObject({ output: "x".repeat(500), attempt: 1 });
  });

  test("a long reply and a long error are cut, and the rest can be had", async () => {
    const text = "All work. ".repeat(2000);
    const { send } = await startChat([[text]]);
    expect(await mcp.whole((await send("Go on")).reply)).toBe(text);

    const { runId, status } = await run("fail", "No. ".repeat(400), { tags: ["long-error"] });
    expect(status).toBe("FAILED");
    const list = async () =>
      (await mcp.call("list_runs", { taskId: "fail", status: "failed", tag: "long-error" })).data;
    await expect.poll(list).toMatchObject([{ runId }]);
    expect(JSON.parse(await mcp.whole((await list())[0].error)).message).toBe("No. ".repeat(400));
  });
});

test("get_usage reads the ledger", async () => {
  expect(await mcp.call("get_usage", { tenant: "nobody" })).toMatchObject({ data: [{ calls: 0, cost: 0 }] });
  expect(await mcp.call("get_usage", { tenant: "nobody", groupBy: ["day", "model"] })).toEqual({ data: [] });
  expect(await mcp.refusal("get_usage", { timezone: "Mars" })).toContain("Mars");
});

describe("query", () => {
  test("every example and field in its description works", async () => {
    const { description, inputSchema } = (await mcp.tools()).find(({ name }) => name === "query");
    const examples = description.split("\n").filter((line) => line.startsWith("{"));
    expect(examples).toHaveLength(3);
    for (const example of examples) expect(await mcp.call("query", JSON.parse(example))).toHaveProperty("rows");

    const sources = [...description.matchAll(/^- (\w+)\. (.*)$/gm)];
    expect(sources.map(([, from]) => from)).toEqual(inputSchema.properties.from.enum);
    for (const [, from, fields] of sources) {
      const names = fields.match(/\w+(?=[,;]|$)/g);
      for (const select of [names.slice(0, 20), names.slice(-20)]) {
        expect((await mcp.call("query", { from, select, limit: 1 })).columns).toEqual(select);
      }
    }
  });

  test("it counts, says when rows were left out, and names the fields after a mistake", async () => {
    const tags = Array.from({ length: 20 }, (_, index) => `${index}`.padEnd(128, "-"));
    await Promise.all(Array.from({ length: 5 }, () => run("greet", { name: "" }, { tags })));
    const where = { tag: tags };
    const count = () => mcp.call("query", { from: "runs", where: { tag: tags[0] } });
    await expect.poll(count).toEqual({ columns: ["count"], rows: [[5]] });

    expect((await mcp.call("query", { from: "runs", select: "id", where, limit: 2 })).cut).toMatch(
      /first 2 rows. Raise/,
    );
    const wide = await mcp.call("query", { from: "runs", select: "id, tag", where });
    expect(wide.cut).toContain(`first ${wide.rows.length} rows. Select fewer`);
    const page = await mcp.call("list_runs", { tag: tags[0] });
    const rest = await mcp.call("list_runs", { tag: tags[0], cursor: page.nextCursor });
    expect([page.data.length, rest.data.length]).toEqual([4, 1]);

    expect(await mcp.refusal("query", { from: "runs", select: "price" })).toContain("It has: id, task");
  });
});

test.each([
  ["trigger_task", { taskId: "gret" }, /unknown_task.*greet/],
  ["trigger_task", { taskId: "greet", payload: { name: 1 } }, /name/],
  ["trigger_task", { taskId: "greet", payload: { name: "" }, options: { dealy: "1m" } }, /dealy/],
  ["start_agent_chat", { agentId: "clerk" }, /unknown_agent/],
  ["send_agent_message", { chatId: "nowhere", message: "Hi" }, /chat_not_found/],
  ["get_run_details", { runId: ".." }, /Check the id/],
  ["answer_approval", { approvalId: "a", approved: true }, /chatId or runId/],
  ["read_more", { of: "task", id: "nothing" }, /not there/],
])("%s with %j is an error that a model can act on", async (name, input, message) => {
  expect(await mcp.refusal(name, input)).toMatch(message);
});

describe("access", () => {
  const body = { jsonrpc: "2.0", id: 1, method: "tools/list" };
  const post = (headers, token) =>
    app.request("POST", "/stint/mcp", {
      body,
      token,
      headers: { accept: "application/json, text/event-stream", ...headers },
    });

  test("without credentials, 401 comes before anything else", async () => {
    for (const method of ["GET", "POST", "DELETE"]) {
      const init = { method, headers: { origin: "https://other.example" }, body: method === "POST" ? "{" : undefined };
      const response = await fetch(`${app.url}/stint/mcp`, init);
      expect([response.status, response.headers.get("www-authenticate")]).toEqual([401, 'Bearer realm="stint"']);
      expect((await response.json()).error.message).toContain("Authorization");
    }
    expect((await post({}, "not the key")).status).toBe(401);
  });

  test("the app's own login serves too, but not from a page of another origin", async () => {
    const { status, body } = await post({ cookie: "login=yes" }, null);
    expect(status).toBe(200);
    expect(JSON.stringify(body)).toContain("list_runs");
    expect(JSON.stringify(body)).not.toContain("replay_run");
    expect((await post({ cookie: "login=yes", origin: "https://other.example" }, null)).status).toBe(403);
  });

  const names = (tools) => tools.map(({ name }) => name).sort();
  const withRole = async (role) => connect((await app.post("/stint/v1/keys", { name: `the ${role}`, role })).key);

  test("each role is shown its own tools, acts under its own name, and cannot call the rest", async () => {
    const [viewer, approver, operator] = await Promise.all(["viewer", "approver", "operator"].map(withRole));
    const reading = [
      "get_agent_reply",
      "get_run_details",
      "get_usage",
      "list_agents",
      "list_approvals",
      "list_chats",
      "list_runs",
      "list_tasks",
      "query",
      "read_more",
      "wait_for_run_to_complete",
    ];
    const changing = [
      "cancel_run",
      "close_agent_chat",
      "fork_run",
      "replay_run",
      "resume_run",
      "send_agent_message",
      "start_agent_chat",
      "trigger_task",
    ];
    const all = await operator.tools();
    expect(names(await viewer.tools())).toEqual(reading);
    expect(names(await approver.tools())).toEqual(["answer_approval", ...reading]);
    expect(names(all)).toEqual(["answer_approval", ...reading, ...changing].sort());
    expect(names(all.filter(({ annotations }) => annotations.readOnlyHint))).toEqual(reading);

    const { runId } = await operator.call("trigger_task", { taskId: "publish", payload: {} });
    const { pendingApprovals, next } = await viewer.call("wait_for_run_to_complete", { runId });
    expect(next).toContain("you may not give");
    const answer = { approvalId: pendingApprovals[0].approvalId, runId, approved: true };
    await expect(viewer.call("answer_approval", answer)).rejects.toThrow("not found");
    await expect(approver.call("cancel_run", { runId })).rejects.toThrow("not found");
    expect(await approver.call("answer_approval", answer)).toMatchObject({ status: "COMPLETED", output: "approved" });
    const { data } = await app.get(`/stint/v1/audit?target=${runId}`);
    expect(data).toMatchObject([{ action: "approval.answer", actor: expect.stringContaining("the approver") }]);
  });

  test("by default, an assistant that can start work cannot approve it", async () => {
    const { key } = await app.post("/stint/v1/keys", { name: "only approves", role: "approver" });
    const [admin, approver] = await Promise.all([SECRET, key].map((one) => connect(one, "auto", "/stint/default-mcp")));
    const { runId } = await admin.call("trigger_task", { taskId: "publish", payload: {} });
    const { pendingApprovals, next } = await admin.call("wait_for_run_to_complete", { runId });
    expect(next).toContain("you may not give");
    const answer = { approvalId: pendingApprovals[0].approvalId, runId, approved: true };
    await expect(admin.call("answer_approval", answer)).rejects.toThrow("not found");
    expect(await approver.call("answer_approval", answer)).toMatchObject({ status: "COMPLETED" });
  });

  test("a public token reaches only what its scopes name", async () => {
    const [own, other] = await Promise.all([run("greet", { name: "own" }), run("greet", { name: "other" })]);
    const { token } = await app.post("/stint/v1/auth/tokens", { scopes: { read: { runs: [own.runId] } } });
    const { call, refusal, tools } = await connect(token);
    expect(names(await tools())).not.toContain("query");
    expect(await call("get_run_details", { runId: own.runId })).toEqual(own); // with no trace
    expect(await refusal("get_run_details", { runId: other.runId })).toContain("forbidden");
    expect(await refusal("read_more", { of: "output", id: other.runId })).toContain("forbidden");
    expect(await refusal("cancel_run", { runId: own.runId })).toContain("forbidden");
  });

  test("a page of another origin is refused", async () => {
    for (const origin of [app.url, "https://listed.example"]) expect((await post({ origin })).status).toBe(200);
    for (const origin of ["https://other.example", "http://127.0.0.1:1", "null"]) {
      expect((await post({ origin })).status, origin).toBe(403);
    }
  });
});

test("an app that does not import it gets none of it", async () => {
  const options = { bundle: true, write: false, metafile: true, packages: "external", loader: { ".sql": "text" } };
  const { metafile } = await build({
    entryPoints: ["src/index.ts", "src/objects.ts"],
    outdir: "out",
    format: "esm",
    ...options,
  });
  expect(JSON.stringify(metafile)).toContain("src/app/create-app.ts");
  expect(JSON.stringify(metafile)).not.toMatch(/modelcontextprotocol|src\/mcp/);
});
