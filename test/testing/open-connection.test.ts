import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterAll, beforeAll, expect, test } from "vitest";
import { chat, queues, step, task, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";

// It stays open throughout, as a database's pool would.
const server = createServer((socket) => socket.pipe(socket));
let pool;

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  pool = connect(server.address().port, "127.0.0.1");
  await once(pool, "connect");
});
afterAll(() => {
  pool.destroy();
  server.close();
});

async function query(text) {
  pool.write(text);
  return String(await once(pool, "data"));
}

test.each([
  ["in its object", { runOn: "object" }],
  ["in a consumer", { runOn: "consumer" }],
  ["behind a limit", { queue: queues.define({ name: "one", concurrency: { total: 1 } }) }],
])("a run %s waits for an open connection only while it is using it", async (_, options) => {
  async function run() {
    const [first] = await Promise.all([step("first", () => query("a")), wait.for("1h")]);
    return first + (await step("second", () => query("b")));
  }
  const started = await mockTask(task({ id: "querying", ...options, run })).trigger();
  expect(await started.result()).toBe("ab");
});

test("so does a turn, and its hook", async () => {
  const heard = [];
  const agent = chat.agent({
    id: "querying",
    onTurnComplete: async () => void heard.push(await query("done")),
    async run({ messages, streamText }) {
      heard.push(await step("look", () => query("found")));
      return streamText({ model: scriptedModel(["Hello."]), messages });
    },
  });
  await mockChatAgent(agent).send("Hi");
  expect([...new Set(heard)]).toEqual(["found", "done"]);
});
