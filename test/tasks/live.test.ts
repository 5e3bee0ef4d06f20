import { describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { drop, gate } from "../harness/world.ts";

const app = sharedApp();

/** Follows a run as a browser would. `text(name)` is a stream's chunks so far, with resets applied. */
function follow(kind, run, token, events = []) {
  const after = events.findLast(({ type }) => type === "stream")?.position ?? 0;
  const controller = new AbortController();
  if (kind === "websocket") {
    const socket = new WebSocket(`${app.url.replace("http", "ws")}${run.path}/ws?token=${token}&after=${after}`);
    socket.onmessage = ({ data }) => controller.signal.aborted || events.push(JSON.parse(data));
    controller.signal.onabort = () => socket.close();
  } else {
    const read = async () => {
      const headers = { authorization: `Bearer ${token}`, "last-event-id": `${after}` };
      const { body } = await fetch(`${app.url}${run.path}/events`, { headers, signal: controller.signal });
      let rest = "";
      for await (const text of body.pipeThrough(new TextDecoderStream())) {
        const lines = (rest + text).split("\n");
        rest = lines.pop();
        for (const line of lines) if (line.startsWith("data: ")) events.push(JSON.parse(line.slice(6)));
      }
    };
    read().catch(() => {});
  }
  const text = (name) =>
    events
      .filter((event) => event.name === name)
      .reduce((sofar, { reset, chunks }) => (reset ? "" : sofar) + chunks.join(""), "");
  const latest = () => events.findLast(({ type }) => type === "run")?.run;
  return {
    events,
    text,
    latest,
    close: () => controller.abort(),
    ended: () => expect.poll(() => events.at(-1)?.type).toBe("end"),
  };
}

const readToken = (run) => app.token({ read: { runs: [run.id] } }, { expiresIn: "30d" });

describe.each(["websocket", "sse"])("a subscriber over %s", (kind) => {
  test.each(["script", "script-in-consumer"])(
    "of %s sees status, metadata and streams, and reconnects with no gap or repeat",
    async (task) => {
      const [first, second] = [gate(), gate()];
      const progress = (chunk) => [
        ["metadata", "increment", "done"],
        ["metadata", "append", "log", chunk],
        ["append", "out", chunk],
      ];
      const actions = [
        ...progress("a"),
        ["step", "first"],
        ...progress("b"),
        ["step", "second"],
        ["wait", "1h"],
        ...progress("c"),
        ["metadata", "del", "from"],
      ];
      const run = await app.script(actions, {
        task,
        plans: { first: [first], second: [second] },
        options: { metadata: { from: "test" } },
      });
      const token = await readToken(run);

      const before = follow(kind, run, token);
      await expect.poll(before.latest).toMatchObject({ status: "EXECUTING", metadata: { from: "test", done: 1 } });
      await expect.poll(() => before.text("out")).toBe("a");
      before.close();
      first.open();
      await second.reached;

      const after = follow(kind, run, token, before.events);
      second.open();
      await expect.poll(() => after.latest().status).toBe("WAITING");
      await app.runtime.evict("StintRun", run.id);
      await app.advance(3_600_000, run.address);
      await after.ended();
      expect([after.text("out"), after.latest().status, after.latest().metadata]).toEqual([
        "abc",
        "COMPLETED",
        { done: 3, log: ["a", "b", "c"] },
      ]);

      const late = follow(kind, run, token);
      await late.ended();
      expect(late.text("out")).toBe("abc");
    },
  );

  test("gets a model's tokens live, and is told to drop those of an attempt that failed", async () => {
    const [failing, finishing] = [gate(), gate()];
    const scope = crypto.randomUUID();
    app.world.script(scope, ["Wrong", failing, drop], ["Right ", finishing, "answer."]);
    const run = await app.trigger("writer", { streaming: true }, scope);
    const subscriber = follow(kind, run, await readToken(run));
    await expect.poll(() => subscriber.text("text")).toBe("Wrong");
    failing.open();
    await expect.poll(() => subscriber.text("text")).toBe("Right ");
    finishing.open();
    await subscriber.ended();
    expect([subscriber.text("text"), subscriber.latest().output]).toEqual(["Right answer.", "Right answer."]);
  });
});

test("a token for a tag reads and follows the runs that have it, until it expires", async () => {
  const [mine, other] = [
    await app.script(
      [
        ["wait", "1d"],
        ["append", "out", "late"],
      ],
      { options: { tags: "acme" } },
    ),
    await app.script([]),
  ];
  const token = await app.token({ read: { tags: ["acme"] } });
  expect((await app.request("GET", `${other.path}/events`, { token })).status).toBe(403);
  const subscriber = follow("websocket", mine, token);
  await expect.poll(() => subscriber.latest()?.status).toBe("WAITING");
  await app.advance(86_400_000, mine.address);
  await mine.until("COMPLETED");
  expect([subscriber.latest().status, subscriber.text("out")]).toEqual(["WAITING", ""]);
});

test("metadata past its limit is refused, or dropped with a warning, and the rest is kept", async () => {
  const half = "x".repeat(150_000);
  const run = await app.script([
    ["metadata", "set", "a", half],
    ["metadata", "set", "b", half],
    ["try", ["metadata", "set", "c", half + half]],
  ]);
  const { metadata, output } = await run.finished();
  expect([Object.keys(metadata), output[2]]).toEqual([["a"], "caught"]);
  await expect.poll(async () => JSON.stringify(await run.spans())).toContain("metadata was dropped");
});

test("streams that are full stay full after a crash, so that no chunk follows a gap", async () => {
  const pages = Array.from({ length: 100 }, () => [
    ["append", "out", "x", 200_000],
    ["wait", "1ms"],
  ]);
  const run = await app.script([...pages.flat(), ["step", "filled"], ["wait", "1h"], ["append", "out", "late"]], {
    task: "script-in-object",
  });
  await expect.poll(async () => JSON.stringify(await run.spans())).toContain('"name":"filled"');
  await run.until("WAITING");
  await app.crash();
  await app.advance(3_600_000, run.address);
  await run.until("COMPLETED");

  const subscriber = follow("websocket", run, await app.token({ read: { runs: [run.id] } }));
  await subscriber.ended();
  expect([subscriber.text("out").length, subscriber.text("out").slice(-4)]).toEqual([83 * 200_000, "xxxx"]);
  expect(JSON.stringify(await run.spans())).toContain("Stream chunks were dropped");
});

test("steps that a piped source takes keep their keys on a replay", async () => {
  expect((await (await app.script([["pipeSteps"]], { task: "single" })).finished()).output).toEqual(["second"]);
});
