// What tracing adds to a turn. Stint has no switch for it, so the other side is built with its recording cut out.
import { readFileSync } from "node:fs";
import { bundle } from "../test/harness/bundle.ts";
import { Runtime } from "../test/harness/runtime.ts";
import { conversation, transports } from "./clients.ts";
import { compare } from "./compare.ts";
import { startModel } from "./model.ts";

const SECRET = crypto.randomUUID();
const SIDES = { untraced: "Without tracing", traced: "With tracing" };
const CUTS = {
  "traces/tracer.ts": "Object.assign(Tracer.prototype, { record() {}, span() {}, position: () => 0 });",
  "ai/model-spans.ts": "describeModelCall = () => ({});",
};

const cutTracing = {
  name: "cut tracing",
  setup(build) {
    for (const [file, cut] of Object.entries(CUTS)) {
      build.onLoad({ filter: new RegExp(`src/${file}$`) }, ({ path }) => ({
        contents: readFileSync(path, "utf8") + cut,
        loader: "ts",
      }));
    }
  },
};

const model = await startModel();
const runtimes = {};

async function call(side, path, body) {
  const headers = { authorization: `Bearer ${SECRET}`, "content-type": "application/json" };
  const init = { method: "POST", headers, body: JSON.stringify(body) };
  return (await fetch(runtimes[side].url + path, init)).json();
}

/** Times the second turn of a new chat, to its last chunk. */
async function turn(side, tokens) {
  const id = crypto.randomUUID();
  const { token } = await call(side, "/v1/auth/tokens", { scopes: { write: { chats: [id] } } });
  const chat = conversation(transports.websocket({ url: runtimes[side].url, token, id }));
  await chat.turn(20);
  const start = performance.now();
  await chat.turn(tokens);
  const ms = performance.now() - start;
  chat.close();
  return ms;
}

try {
  for (const side of Object.keys(SIDES)) {
    const plugins = side === "untraced" ? [cutTracing] : [];
    const script = await bundle("bench/chat-worker.ts", `.cache/bench/${side}.js`, { plugins });
    runtimes[side] = await new Runtime({
      script,
      bindings: { STINT_SECRET_KEY: SECRET, MODEL_URL: model.url },
    }).start();
  }
  for (const [tokens, rounds] of [
    [20, 300],
    [500, 100],
  ]) {
    await compare({ title: `A turn of ${tokens} tokens`, sides: SIDES, unit: "ms", rounds }, (side) =>
      turn(side, tokens),
    );
  }
  console.log("\nModel calls in the store");
  for (const [side, label] of Object.entries(SIDES)) {
    const { data } = await call(side, "/v1/query", { from: "modelCalls" });
    console.log(`  ${label.padEnd(18)}${String(data[0].count).padStart(7)}`);
  }
} finally {
  await Promise.all(Object.values(runtimes).map((runtime) => runtime.stop()));
  model.stop();
}
