// Compares a turn in a chat of 10,000 messages with one in a chat of 100, both with compaction on.
import { setTimeout as sleep } from "node:timers/promises";
import { bundle } from "../test/harness/bundle.ts";
import { Runtime } from "../test/harness/runtime.ts";
import { conversation, transports } from "./clients.ts";
import { replyOf, startModel } from "./model.ts";

const SECRET = crypto.randomUUID();
const SIZES = [100, 10_000];
/** A whole number of the cycles from one summary to the next, so that each side pays for as many. */
const TURNS = 55;

const model = await startModel();
const script = await bundle("bench/chat-worker.ts", ".cache/bench/worker.js");
const runtime = await new Runtime({ script, bindings: { STINT_SECRET_KEY: SECRET, MODEL_URL: model.url } }).start();
const { url } = runtime;

async function post(path, body) {
  const headers = { authorization: `Bearer ${SECRET}`, "content-type": "application/json" };
  const response = await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function chatOf(size) {
  const { id } = await post("/v1/chats", { agent: "compacting" });
  const parts = [{ type: "text", text: replyOf(20).join("") }];
  const messages = Array.from({ length: size }, (_, index) => ({
    id: `m${index}`,
    role: index % 2 ? "assistant" : "user",
    parts,
  }));
  await post(`/v1/chats/${id}/transcript`, { messages });
  const { token } = await post("/v1/auth/tokens", { scopes: { write: { chats: [id] } } });
  const socket = transports.websocket({ url, token, id, agent: "compacting" });
  const chat = conversation({ ...socket, send: (history, onChunk) => socket.send(history.slice(-1), onChunk) });

  /** Once the object has nothing left to do. */
  async function rowsRead() {
    for (; ; await sleep(50)) {
      const meter = await (await fetch(`${url}/meter?chat=${id}`)).json();
      if (meter.alarmInMs === null && meter.awake === 0) return meter.rowsRead;
    }
  }

  return {
    close: chat.close,
    async turn({ evicted } = {}) {
      const before = await rowsRead();
      if (evicted) await runtime.evict("StintChat", id);
      const start = performance.now();
      await chat.turn(20);
      return { ms: performance.now() - start, rows: (await rowsRead()) - before };
    },
  };
}

function show(title, samples) {
  const figures = (field, pick) => samples.map((side) => pick(side.map((sample) => sample[field])));
  const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
  const mean = (values) => values.reduce((total, value) => total + value) / values.length;
  const pair = ([short, long], unit) =>
    `${short.toFixed(1)} and ${long.toFixed(1)} ${unit} (${(long / short).toFixed(2)}×)`;
  console.log(
    `${title}\n  median ${pair(figures("ms", median), "ms")}, mean ${pair(figures("ms", mean), "ms")}, mean ${pair(figures("rows", mean), "rows read")}`,
  );
}

/** The sides take turns, and swap places each round. */
async function sample(chats, rounds, options) {
  const samples = chats.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const side of round % 2 ? [1, 0] : [0, 1]) samples[side].push(await chats[side].turn(options));
  }
  return samples;
}

try {
  const warmUp = await chatOf(100);
  for (let turn = 0; turn < 15; turn++) await warmUp.turn();
  const chats = [await chatOf(SIZES[0]), await chatOf(SIZES[1])];
  console.log(`A whole turn, at ${SIZES[0]} and at ${SIZES[1]} messages`);
  show("Once, evicted and with no summary yet", await sample(chats, 1, { evicted: true }));
  show(`Warm (${TURNS} turns)`, await sample(chats, TURNS));
  show(`Evicted before each turn (${TURNS} turns)`, await sample(chats, TURNS, { evicted: true }));
  for (const chat of [warmUp, ...chats]) chat.close();
} finally {
  await runtime.stop();
  model.stop();
}
