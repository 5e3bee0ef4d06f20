// FUZZ_SEEDS=1-200 runs more seeds than the first, and FUZZ_SEEDS=57 runs that one again.
import { afterEach, beforeAll, expect, test } from "vitest";
import { TestApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";
import { dice } from "../harness/dice.ts";
import { rawSocket } from "../harness/socket.ts";
import { textOf, userMessage } from "../harness/stock-client.ts";
import { frameFor, requestFor, routesIn } from "./requests.ts";
import { makeSamples } from "./samples.ts";
import { Values } from "./values.ts";

const [FIRST, LAST = FIRST] = (process.env.FUZZ_SEEDS ?? "1").split("-").map(Number);
const SEEDS = Array.from({ length: LAST - FIRST + 1 }, (_, index) => FIRST + index);
const REQUESTS_A_ROUTE = 8;
const FRAMES = 150;
/** Only for what would never answer. */
const HANG_MS = 60_000;
const WORKER = ".cache/test/fuzz.js";

let app;
beforeAll(() => bundle("test/fuzz/worker.ts", WORKER));
afterEach(() => app.stop());

test.each(SEEDS)("seed %i: no request or frame gets a 500 or hangs, and the chats still work", async (seed) => {
  // Sealed, so that no URL in a request is ever fetched.
  app = await new TestApp().start({ script: WORKER, sealed: true });
  const document = await app.get("/v1/openapi.json");
  const valuesFor = (name, samples) => new Values(dice(seed, name), samples, document.components.schemas);
  const [forRequests, forFrames] = await Promise.all([makeSamples(app), makeSamples(app)]);
  await sendFrames(valuesFor("frames", forFrames), forFrames);

  const routes = dice(seed, "order").shuffle(routesIn(document));
  const reached = new Set();
  const fuzz = async (chosen) => {
    for (const route of routes.filter(chosen)) {
      const values = valuesFor(`${route.method} ${route.path}`, forRequests);
      for (let index = 0; index < REQUESTS_A_ROUTE; index++)
        if (await succeeds(requestFor(route, values))) reached.add(route);
    }
  };
  // What ends a thing goes last, so that the other routes find it there.
  const ends = ({ method, path }) => method === "DELETE" || /\/(close|cancel|bulk)$/.test(path);
  await fuzz((route) => !ends(route));
  await expectWorking(forRequests.chats);
  await fuzz(ends);

  // Otherwise the requests would be testing little but the first check that they meet.
  expect(reached.size / routes.length).toBeGreaterThan(0.75);
  expect(
    app.runtime.output.match(/stint: (a request|a write|an alarm|background work|could not deliver).*(\n .*){0,4}/g),
  ).toBeNull();
});

test("the runtime is sealed: a webhook does not reach even the test's own server", async () => {
  app = await new TestApp().start({ script: WORKER, sealed: true });
  const { id } = await app.post("/v1/alerts/destinations", { type: "webhook", name: "Ops", url: app.world.url });
  expect(JSON.stringify(await app.post(`/v1/alerts/destinations/${id}/test`))).toContain("answered 403");
});

async function succeeds(request) {
  const { method, path, headers, token, body } = request;
  const response = await fetch(app.url + path, {
    method,
    body,
    headers: { "content-type": "application/json", authorization: `Bearer ${token}`, ...headers },
    redirect: "manual",
    signal: AbortSignal.timeout(HANG_MS),
  }).catch((cause) => Promise.reject(new Error(JSON.stringify(request), { cause })));
  // A run's events go on for as long as it does.
  const text = await (path.includes("/events?") ? response.body.cancel() : response.text());
  // A turn that was waited for may fail, as one with a file that the model cannot take does.
  const fine = response.status < 500 || text.includes('"turn_failed"');
  expect
    .soft(fine, `${JSON.stringify(request).slice(0, 2000)} got ${response.status} ${text?.slice(0, 300)}`)
    .toBe(true);
  return response.ok;
}

/** A socket's frames take effect in order, so the answer to a plain `watch` after each shows that it was dealt with. */
async function sendFrames(values, samples) {
  const socket = await rawSocket(app, { id: samples.chats[0], token: samples.token[0] });
  for (let index = 0; index < FRAMES; index++) {
    const [text, requestId] = [frameFor(values), `after ${index}`];
    socket.frames.length = 0;
    socket.send(text);
    socket.send(JSON.stringify({ type: "watch", requestId, limit: 1 }));
    await expect
      .poll(() => socket.frames, { message: text, interval: 2 })
      .toContainEqual(expect.objectContaining({ requestId }));
    expect
      .soft(
        socket.frames.filter(({ code }) => /internal_error|unavailable/.test(code)),
        text,
      )
      .toEqual([]);
  }
  socket.close();
  await expectWorking([samples.chats[0]]);
}

async function expectWorking(chatIds) {
  for (const id of new Set(chatIds)) {
    const message = userMessage("Are you there?");
    await app.post("/v1/agents/support/chat", { id, messages: [message] });
    const { data } = await app.get(`/v1/chats/${id}/messages`);
    expect(data.slice(-2).map(textOf)).toEqual(["Are you there?", "Hello."]);
  }
}
