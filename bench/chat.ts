// Compares a Stint chat, with auth, durability and tracing on, to a bare Worker. docs/performance.md has the method.
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { bundle } from "../test/harness/bundle.ts";
import { Runtime } from "../test/harness/runtime.ts";
import { conversation, transports } from "./clients.ts";
import { compare } from "./compare.ts";
import { startModel } from "./model.ts";

const SECRET = crypto.randomUUID();
const SIDES = { bare: "Bare Worker", websocket: "Stint, WebSocket", sse: "Stint, SSE" };

const model = await startModel();
const script = await bundle("bench/chat-worker.ts", ".cache/bench/worker.js");
const runtime = await new Runtime({ script, bindings: { STINT_SECRET_KEY: SECRET, MODEL_URL: model.url } }).start();
const { url } = runtime;

const minted = await fetch(`${url}/v1/auth/tokens`, {
  method: "POST",
  headers: { authorization: `Bearer ${SECRET}`, "content-type": "application/json" },
  body: JSON.stringify({ subject: "bench", scopes: { write: { agents: ["bench"] } } }),
});
const { token } = await minted.json();
const newChat = (side, id = crypto.randomUUID()) => conversation(transports[side]({ url, token, id }));

/** Runs `last` as the final turn of a new chat, after `warmTurns` short ones. */
async function afterTurns(side, warmTurns, tokens) {
  const chat = newChat(side);
  for (let turn = 0; turn < warmTurns; turn++) await chat.turn(20);
  const result = await chat.turn(tokens);
  chat.close();
  return result;
}

/** From one moment when the object has nothing left to do, trace delivery included, to the next. */
async function rowsWritten(lengths) {
  const id = crypto.randomUUID();
  const chat = newChat("websocket", id);
  const settled = async (tokens) => {
    await chat.turn(tokens);
    for (;;) {
      await sleep(100);
      const meter = await (await fetch(`${url}/meter?chat=${id}`)).json();
      if (meter.alarmInMs === null && meter.awake === 0) return meter.rowsWritten;
    }
  };
  console.log("\nRows written in the chat's object for one turn, alarms and the trace outbox included");
  let before = await settled(20);
  for (const tokens of lengths) {
    const after = await settled(tokens);
    console.log(`  ${`${tokens} tokens`.padEnd(18)}${String(after - before).padStart(7)}`);
    before = after;
  }
  chat.close();
}

try {
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.versions.node}`);
  console.log("Medians. Ratios are to the bare Worker in the same round, with their middle half in brackets.");
  await compare(
    { title: "First text chunk, warm chat", sides: SIDES, unit: "ms", rounds: 100 },
    async (side) => (await afterTurns(side, 2, 20)).firstChunkMs,
  );
  await compare(
    { title: "First text chunk, new chat", sides: SIDES, unit: "ms", rounds: 100 },
    async (side) => (await afterTurns(side, 0, 20)).firstChunkMs,
  );
  await compare(
    { title: "Tokens a second, 5,000-token reply", sides: SIDES, unit: "/s", rounds: 9 },
    async (side) => (await afterTurns(side, 1, 5000)).tokensPerSecond,
  );
  await rowsWritten([20, 1000, 5000]);
} finally {
  await runtime.stop();
  model.stop();
}
