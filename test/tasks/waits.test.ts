import { describe, expect, test } from "vitest";
import { SECRET, sharedApp } from "../harness/app.ts";
import { callTool, gate } from "../harness/world.ts";

const app = sharedApp();
const DAY = 86_400_000;

async function announced(run) {
  await expect.poll(() => run.effects("announce")).toHaveLength(1);
  return run.effects("announce")[0];
}

describe("a token", () => {
  test("completed during the wait, and again: one resume, with the first value", async () => {
    const run = await app.script([["token"], ["step", "after"]]);
    const { id } = await announced(run);
    await run.until("WAITING");
    for (const output of ["first", "second"])
      expect(await app.post(`/v1/waitpoints/${id}/complete`, { output })).toEqual({ id, status: "COMPLETED" });
    expect((await run.finished()).output).toEqual([{ ok: true, output: "first" }, "after done"]);
    expect(run.effects("after")).toHaveLength(1);
  });

  test("completed by its URL before the wait begins, with no credential", async () => {
    const announcing = gate();
    const run = await app.script([["token"]], { plans: { announce: [announcing] } });
    const { url } = await announced(run);
    expect((await fetch(`${url}0`, { method: "POST" })).status).toBe(401);
    expect((await fetch(url, { method: "POST", body: "{oops" })).status).toBe(400);
    expect((await fetch(url, { method: "POST", body: '{"paid":true}' })).status).toBe(200);
    announcing.open();
    expect((await run.finished()).output).toEqual([{ ok: true, output: { paid: true } }]);
    await expect.poll(async () => (await run.spans())[0]?.status).toBe("ok");
    expect(JSON.stringify(await run.spans())).not.toContain(url.split("/").at(-1));
  });

  test("made in a handler wakes every run that waits for it, and one that comes after", async () => {
    const { id } = await app.call("wait.createToken");
    const early = [
      await app.script([["forToken", id]]),
      await app.script([["forToken", id]], { task: "script-in-consumer" }),
    ];
    for (const run of early) await run.until("WAITING");
    await app.call("wait.completeToken", id, 7);
    for (const run of [...early, await app.script([["forToken", id]])])
      expect((await run.finished()).output).toEqual([{ ok: true, output: 7 }]);
  });

  test("times out as a result, and a late completion says so", async () => {
    const run = await app.script([["token", { timeout: "2d" }]]);
    const { id } = await announced(run);
    await app.advance(2 * DAY, `gate:token/${id}`);
    expect((await run.finished()).output).toMatchObject([{ ok: false, error: { message: /not completed in time/ } }]);
    expect((await app.post(`/v1/waitpoints/${id}/complete`, {})).status).toBe("TIMED_OUT");
  });

  test("wins a race with an hour's timer: the run goes on now, and a replay takes the same branch", async () => {
    const { id } = await app.post("/v1/waitpoints", {});
    const run = await app.script(
      [
        [
          "race",
          [
            ["wait", "1h"],
            ["forToken", id],
          ],
        ],
        ["step", "after"],
        ["wait", "1d"],
      ],
      { task: "single" },
    );
    await run.until("WAITING");
    await app.post(`/v1/waitpoints/${id}/complete`, { output: "won" });
    await expect.poll(run.names).toEqual(["after"]);
    await run.until("WAITING");
    await app.advance(DAY, run.address);
    expect((await run.finished()).output[0]).toEqual({ ok: true, output: "won" });
  });

  test("that does not exist is an error, to complete or to wait for", async () => {
    const id = `token_${"0".repeat(32)}`;
    expect((await app.request("POST", `/v1/waitpoints/${id}/complete`, { body: {} })).status).toBe(404);
    expect((await (await app.script([["forToken", id]])).finished()).error.message).toMatch(/no such token/);
  });
});

async function pending(run) {
  await expect.poll(async () => (await run.read()).pendingApprovals).toHaveLength(1);
  const [approval] = (await run.read()).pendingApprovals;
  const answer = (body, token) => app.request("POST", `${run.path}/approvals/${approval.id}`, { body, token });
  return { approval, answer };
}

describe("wait.forApproval", () => {
  test.each(["script", "script-in-consumer"])("in %s is listed, and answered once", async (task) => {
    const run = await app.script([["approval", { name: "publish", input: { post: 7 } }]], { task });
    const { approval, answer } = await pending(run);
    expect(approval).toMatchObject({ runId: run.id, chatId: null, toolName: "publish", input: { post: 7 } });
    await expect.poll(async () => (await app.get(`/v1/approvals?runId=${run.id}`)).data).toEqual([approval]);

    await app.call("approvals.answer", approval, { approved: false, reason: "Typos.", actor: "editor" });
    expect([(await answer({ approved: false })).status, (await answer({ approved: true })).status]).toEqual([200, 409]);
    expect((await run.finished()).output).toEqual([
      { approved: false, status: "denied", reason: "Typos.", actor: "editor" },
    ]);
  });

  test("expires, even if the alarm is late", async () => {
    const run = await app.script([["approval", { timeout: "3d" }]]);
    const { answer } = await pending(run);
    await app.advance(3 * DAY);
    expect((await answer({ approved: true })).body.error.message).toMatch(/already expired/);
    expect((await run.finished()).output).toMatchObject([{ approved: false, status: "expired" }]);
  });

  test("checks its approver, also after the run has slept, and repeats no step to do so", async () => {
    const run = await app.script([
      ["step", "before"],
      ["approval", { bossOnly: true }],
      ["approval", { approver: "operator" }],
    ]);
    const tokenFor = (subject, action = "write") => app.token({ [action]: { runs: [run.id] } }, { subject });
    const first = await pending(run);
    await app.runtime.evict("StintRun", run.id);
    for (const token of [await tokenFor("intern"), await tokenFor("boss", "read"), SECRET]) {
      expect((await first.answer({ approved: true }, token)).status).toBe(403);
    }
    expect((await first.answer({ approved: true }, await tokenFor("boss"))).status).toBe(200);

    const second = await pending(run);
    expect((await second.answer({ approved: true }, await tokenFor("boss"))).status).toBe(403);
    await second.answer({ approved: true });
    expect([(await run.finished()).status, run.names()]).toEqual(["COMPLETED", ["before"]]);
  });

  test("is denied when its run is cancelled, and asked again if the run is retried", async () => {
    const run = await app.script([["approval", {}]]);
    const { answer } = await pending(run);
    expect((await app.post(`${run.path}/cancel`)).pendingApprovals).toEqual([]);
    expect((await answer({ approved: true })).status).toBe(409);
    await app.post(`${run.path}/retry`);
    await (await pending(run)).answer({ approved: true });
    expect((await run.finished()).output).toMatchObject([{ approved: true }]);
  });
});

describe.each([false, true])("a model loop in a task, streaming: %s", (streaming) => {
  async function asking(payload) {
    const scope = crypto.randomUUID();
    app.world.script(scope, [callTool("lookup")], ["Done."]);
    const run = await app.trigger("writer", { streaming, approval: true, ...payload }, scope);
    await run.until("WAITING");
    return { run, ...(await pending(run)), told: () => app.world.prompts(scope)[1].at(-1).content };
  }

  test("waits durably for a tool's approval, then carries on", async () => {
    const { run, answer, told } = await asking({ limited: true });
    await app.runtime.evict("StintRun", run.id);
    expect([(await answer({ approved: true })).status, run.names()]).toEqual([403, []]);
    await answer({ approved: true }, await app.token({ write: { runs: [run.id] } }, { subject: "boss" }));
    expect([(await run.finished()).output, run.names(), told()]).toEqual([
      "Done.",
      ["lookup", "publish"],
      "lookup done",
    ]);
  });

  test("tells the model of a denial", async () => {
    const { run, answer, told } = await asking();
    await answer({ approved: false, reason: "Not now." });
    await run.until("COMPLETED");
    expect([run.names(), told()]).toEqual([["publish"], expect.stringMatching(/did not run.*Not now/)]);
  });

  test("does not run an approved tool again after a crash", async () => {
    const { run, answer, told } = await asking();
    const working = gate();
    app.world.plan(run.scope, "lookup", working);
    await answer({ approved: true });
    await working.reached;
    await app.probe(run.address, "reset");
    await app.probe(run.address, "ring");
    await run.until("COMPLETED");
    expect([run.effects("lookup").length, told()]).toEqual([1, expect.stringMatching(/outcome is unknown/)]);
  });
});
