import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { decode } from "../../src/engine/values.ts";
import { SECRET, sharedApp } from "../harness/app.ts";

const app = sharedApp();
const open = (text) => decode(new TextEncoder().encode(text));

async function pagesOf(run, query) {
  const { runs } = createClient({ baseUrl: app.url, token: SECRET });
  const pages = [await runs.journal(run.id, query)];
  while (pages.at(-1).nextCursor) pages.push(await runs.journal(run.id, { ...query, cursor: pages.at(-1).nextCursor }));
  return pages;
}

test("gives all that a replay needs, in pages, and says when the run has moved on", async () => {
  const actions = [
    ["log", "hello"],
    ["step", "a"],
    ["step", "b"],
    ["wait", "1h"],
  ];
  const run = await app.script(actions);
  await run.until("WAITING");

  const [first, second] = await pagesOf(run, { limit: 2 });
  expect(first.start).toMatchObject({ state: { runId: run.id, task: "script", version: 1 }, snapshot: { logged: 1 } });
  expect(open(first.start.payload)).toEqual({ scope: run.scope, actions });
  expect(second).toMatchObject({ start: null, revision: first.revision, nextCursor: null });
  expect(second.data).toMatchObject([{ key: "wait#0", state: "waiting", value: null }]);

  await app.advance(3_600_000, run.address);
  const { output } = await run.finished();
  expect(first.data.map(({ value }) => open(value))).toEqual(output.slice(1, 3));
  expect((await app.call("runs.journal", run.id)).revision).not.toBe(first.revision);
});

test("is for admins, and each read is audited", async () => {
  const run = await app.script([]);
  const { key } = await app.post("/v1/keys", { name: "ops", role: "operator" });
  for (const token of [key, await app.token({ read: { runs: [run.id] } })])
    expect((await app.request("GET", `${run.path}/journal`, { token })).status).toBe(403);
  await app.get(`${run.path}/journal`);
  expect((await app.get(`/v1/audit?target=${run.id}`)).data).toMatchObject([
    { action: "run.journal", outcome: "done" },
  ]);
  expect((await app.request("GET", `${run.path}/journal?cursor=nonsense`)).status).toBe(400);
  expect((await app.request("GET", "/v1/runs/run_none/journal")).status).toBe(404);
});
