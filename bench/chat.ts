// Compares a Stint chat, with auth, durability and tracing on, to a bare Worker. docs/performance.md has the method.
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { bundle } from "../test/harness/bundle.ts";
import { Runtime } from "../test/harness/runtime.ts";
import { conversation, transports } from "./clients.ts";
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

/** Takes one sample of each side in turn, starting with another side each round. The first fifth only warms up. */
async function compare(title, unit, rounds, sample) {
  const sides = Object.keys(SIDES);
  const samples = Object.fromEntries(sides.map((side) => [side, []]));
  for (let round = -Math.ceil(rounds / 5); round < rounds; round++) {
    for (const index of sides.keys()) {
      const side = sides.at((index + round) % sides.length);
      const value = await sample(side);
      if (round >= 0) samples[side].push(value);
    }
  }

  const quantile = (values, at) => values.toSorted((a, b) => a - b)[Math.floor(at * (values.length - 1))];
  console.log(`\n${title} (${rounds} rounds)`);
  for (const side of sides) {
    const ratios = samples[side].map((value, round) => value / samples.bare[round]);
    const [low, middle, high] = [0.25, 0.5, 0.75].map((at) => quantile(ratios, at).toFixed(2));
    const median = quantile(samples[side], 0.5).toFixed(unit === "ms" ? 1 : 0);
    console.log(
      `  ${SIDES[side].padEnd(18)}${median.padStart(7)} ${unit}${side === "bare" ? "" : `   ${middle}× (${low}–${high})`}`,
    );
  }
}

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
  await compare("First text chunk, warm chat", "ms", 100, async (side) => (await afterTurns(side, 2, 20)).firstChunkMs);
  await compare("First text chunk, new chat", "ms", 100, async (side) => (await afterTurns(side, 0, 20)).firstChunkMs);
  await compare(
    "Tokens a second, 5,000-token reply",
    "/s",
    9,
    async (side) => (await afterTurns(side, 1, 5000)).tokensPerSecond,
  );
  await rowsWritten([20, 1000, 5000]);
} finally {
  await runtime.stop();
  model.stop();
}
