import { isStepCount, tool } from "ai";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { Http } from "../../src/client/http.ts";
import { Inbox } from "../../src/client/inbox.ts";
import { createClient } from "../../src/client/index.ts";
import { approvals, audit, auth, chat, task, wait } from "../../src/index.ts";
import { secretKey } from "../../src/platform/env.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";
import { ORIGIN } from "../../src/testing/requests.ts";
import { World } from "../../src/testing/world.ts";

const RULE = { claims: { role: "manager" }, notRequester: true };
const DANA = { subject: "dana", tenant: "acme", claims: { role: "manager" } };
const YES = { approved: true };
const FORBIDDEN = { code: "forbidden" };
const calling = (name, input = {}) => ({ toolCalls: [{ name, input }] });

const pay = task({
  id: "pay",
  run: ({ approver = RULE, input }) => wait.forApproval({ name: "pay", input, approver }),
});
const invoice = task({ id: "invoice", run: (payload) => pay.triggerAndWait(payload) });
const limited = task({
  id: "limited",
  run: () => wait.forApproval({ approver: ({ auth, operator }) => operator || auth.claims.limit > 10 }),
});

function desk(execute = () => "done") {
  const agent = (id, tools, asks) =>
    chat.agent({
      id,
      description: id,
      run: ({ messages, streamText }) =>
        streamText({
          model: "real",
          messages,
          stopWhen: isStepCount(5),
          tools,
          toolApproval: { [asks]: "user-approval" },
          toolPolicy: { [asks]: { approver: RULE } },
        }),
    });
  const acting = tool({ inputSchema: z.object({}), execute });
  const delivery = agent("delivery", { redirect: acting }, "redirect");
  return { delivery, support: agent("support", { refund: acting, delivery: delivery.asTool() }, "refund") };
}

/** An app on Node, and the stock client for whoever asks. */
function start(options) {
  const world = new World({ tasks: [pay, invoice, limited], ...options });
  const fetch = (url, init) => world.act(() => world.app.fetch(new Request(url, init), {}, { waitUntil() {} }));
  const connection = (token) => ({ baseUrl: ORIGIN, token, fetch });
  const tokenOf = (who, scopes = { approve: { tasks: ["pay", "limited"] } }) =>
    world.act(() => auth.createPublicToken({ ...who, scopes }));
  const clientOf = async (who, scopes) => createClient(connection(await tokenOf(who, scopes)));
  const server = createClient(connection(secretKey()));
  const traced = () => world.readTraces(() => {});
  return {
    world,
    server,
    clientOf,
    traced,
    withKey: (key) => createClient(connection(key)),
    inboxOf: async (who) => new Inbox(new Http(connection(await tokenOf(who)))),
    async ask(id, payload = {}, who = { subject: "alice", tenant: "acme" }) {
      const run = await (await clientOf(who, { write: { tasks: [id] } })).tasks.trigger(id, payload);
      await traced();
      return (await server.runs.retrieve(run.id)).pendingApprovals[0];
    },
  };
}

describe("the approve scope", () => {
  test("lists and answers only its own tenant's approvals, for its own tasks, and does nothing else", async () => {
    const { ask, clientOf, server } = start();
    const ours = await ask("pay");
    const theirs = await ask("pay", {}, { subject: "alice", tenant: "globex" });
    const nobodys = await ask("pay", {}, { subject: "alice" });
    const outside = await ask("limited");
    const scopes = { approve: { tasks: ["pay"] } };
    const dana = await clientOf(DANA, scopes);
    const loner = await clientOf({ ...DANA, tenant: undefined }, scopes);

    expect((await dana.approvals.list()).data).toMatchObject([
      { id: ours.id, tenant: "acme", rule: RULE, requestedBy: "alice", canAnswer: true },
    ]);
    for (const query of [{}, { tenant: "acme" }])
      expect((await loner.approvals.list(query)).data.filter(({ tenant }) => tenant)).toEqual([]);
    expect((await loner.approvals.list()).data).toMatchObject([{ id: nobodys.id }]);
    await expect(dana.approvals.list({ tenant: "globex" })).rejects.toMatchObject(FORBIDDEN);
    for (const other of [theirs, nobodys, outside]) {
      expect((await dana.approvals.list({ id: other.id })).data).toEqual([]);
      await expect(dana.approvals.answer(other, YES)).rejects.toMatchObject(FORBIDDEN);
    }
    await expect(loner.approvals.answer(ours, YES)).rejects.toMatchObject(FORBIDDEN);
    await expect(dana.runs.retrieve(ours.runId)).rejects.toMatchObject(FORBIDDEN);
    await expect(dana.runs.cancel(ours.runId)).rejects.toMatchObject(FORBIDDEN);
    await expect(dana.tasks.trigger("pay", {})).rejects.toMatchObject(FORBIDDEN);
    const reader = await clientOf(DANA, { read: { tasks: ["pay"] } });
    await expect(reader.approvals.list()).rejects.toThrow("approve: { agents, tasks }");

    await dana.approvals.answer(ours, YES);
    expect((await dana.approvals.list()).data).toEqual([]);
    expect((await server.runs.retrieve(ours.runId)).output).toMatchObject({ approved: true, actor: "dana" });
    expect((await server.audit.list({ actor: "dana" })).data[0]).toMatchObject({
      role: "manager",
      action: "approval.answer",
      outcome: "done",
      details: { id: ours.id, approved: true, tenant: "acme" },
    });
  });

  test("covers subtasks, and shows the whole input although the traces have none", async () => {
    const { ask, clientOf } = start({ recordContent: false });
    const input = { note: "long ".repeat(10_000) };
    await ask("invoice", { input });
    await ask("pay");
    const dana = await clientOf(DANA, { approve: { tasks: ["invoice"] } });
    const { data } = await dana.approvals.list();
    expect(data).toMatchObject([{ input }]);
    expect(await dana.approvals.answer(data[0], YES)).toMatchObject({ status: "approved" });
  });

  test.each([
    ["its own tool", "support", [calling("refund"), "Done."]],
    ["its sub-agent's tool", "support", [calling("delivery", { prompt: "Go" }), calling("redirect"), "Sent.", "Done."]],
    ["a named sub-agent", "delivery", [calling("delivery", { prompt: "Go" }), calling("redirect"), "Sent.", "Done."]],
  ])("covers an agent: %s", async (_, named, script) => {
    const execute = vi.fn(() => "done");
    const { support, delivery } = desk(execute);
    const { clientOf, server, traced } = start({ agents: [support, delivery], model: scriptedModel(script) });
    await server.chats.create({ id: "c", agent: "support", owner: "alice", tenant: "acme" });
    await server.chats.append("c", { text: "Please", reply: true });
    await traced();
    const scopes = { approve: { agents: [named] } };
    const dana = await clientOf(DANA, scopes);
    const [approval] = (await dana.approvals.list()).data;
    expect(approval).toMatchObject({ chatId: "c", requestedBy: "alice", canAnswer: true });

    const refused = [
      await clientOf({ ...DANA, tenant: "globex" }, scopes),
      await clientOf({ ...DANA, tenant: undefined }, scopes),
      await clientOf({ ...DANA, subject: "alice" }, scopes),
      await clientOf(DANA, { approve: { agents: ["other"], tasks: [named] } }),
      await clientOf({ subject: "alice", tenant: "acme" }, { write: { agents: ["support"] } }),
    ];
    for (const client of refused) await expect(client.approvals.answer(approval, YES)).rejects.toMatchObject(FORBIDDEN);
    await expect(dana.chats.messages("c")).rejects.toMatchObject(FORBIDDEN);
    await expect(dana.chats.stop("c")).rejects.toMatchObject(FORBIDDEN);
    expect(execute).not.toHaveBeenCalled();

    for (const _ of [1, 2]) expect(await dana.approvals.answer(approval, YES)).toMatchObject({ actor: "dana" });
    await expect(dana.approvals.answer(approval, { approved: false })).rejects.toMatchObject({ status: 409 });
    expect(execute).toHaveBeenCalledOnce();
  });
});

describe("a rule", () => {
  test("is explained in the list, as it is enforced", async () => {
    const { ask, clientOf } = start();
    const cases = [
      [RULE, { ...DANA, claims: { role: "clerk" } }, 'whose role is "manager"'],
      [RULE, { ...DANA, claims: {} }, 'whose role is "manager"'],
      [RULE, { ...DANA, subject: "alice" }, "other than the person who asked"],
      [RULE, { ...DANA, subject: undefined }, "Give the token a subject"],
      [{ claims: { level: [2, 3] } }, { ...DANA, claims: { level: "2" } }, "level is 2 or 3"],
      ["operator", DANA, "by an operator"],
      [{ claims: { level: [2, 3] } }, { ...DANA, claims: { level: 3 } }],
      [RULE, { ...DANA, claims: { role: ["clerk", "manager"] } }],
      ["participant", { ...DANA, claims: {} }],
    ];
    for (const [approver, who, why] of cases) {
      const approval = await ask("pay", { approver });
      const client = await clientOf(who);
      const [listed] = (await client.approvals.list({ id: approval.id })).data;
      expect([listed.canAnswer, listed.whyNot]).toEqual([!why, why && expect.stringContaining(why)]);
      const answering = client.approvals.answer(approval, YES);
      await (why
        ? expect(answering).rejects.toThrow(why)
        : expect(answering).resolves.toMatchObject({ actor: "dana" }));
    }
  });

  test("outlasts a crash and a deploy that loosens it, and binds the team, whose admin can still deny", async () => {
    const asking = (approver) => task({ id: "pay", run: () => wait.forApproval({ approver }) });
    const app = mockTask(asking(RULE), { auth: { subject: "alice", tenant: "acme" } });
    const [first, second] = [await app.trigger(), await app.trigger()];
    await app.crash();
    await app.deploy({ tasks: [asking("participant")] });
    for (const as of ["operator", { ...DANA, claims: {} }, { ...DANA, tenant: undefined }])
      await expect(first.approve(undefined, { as })).rejects.toMatchObject(FORBIDDEN);
    await first.approve(undefined, { as: DANA });
    expect(await first.result()).toMatchObject({ approved: true, actor: "dana" });
    await second.deny();
    expect(await second.result()).toMatchObject({ approved: false });
  });

  test("keeps the person chatting from approving, or from superseding it with a message", async () => {
    const execute = vi.fn(() => "done");
    const { support, delivery } = desk(execute);
    const model = scriptedModel([calling("refund"), "Refunded.", "You are welcome."]);
    const app = mockChatAgent(support, { agents: [delivery], model, auth: { ...DANA, subject: "alice" } });
    await app.send("Refund it");
    await expect(app.approve()).rejects.toThrow("other than the person who asked");
    expect((await app.send("Thanks")).pendingApprovals).toHaveLength(1);
    await app.approve("refund", { as: DANA });
    expect(execute).toHaveBeenCalledOnce();
  });

  test.each([
    [{}, "empty rule"],
    [{ claims: {} }, "empty rule"],
    [{ claims: { role: undefined } }, "role"],
    [{ claims: { role: [] } }, "role"],
    [{ claim: { role: "manager" } }, "claim"],
    [["manager"], "not a valid rule"],
    [null, "a rule or a function"],
  ])("that is %o fails before anyone is asked", async (approver, problem) => {
    const asking = task({ id: "pay", retry: { maxAttempts: 1 }, run: () => wait.forApproval({ approver }) });
    await expect((await mockTask(asking).trigger()).result()).rejects.toThrow(problem);
  });
});

describe("answering as someone", () => {
  test.each(["in process", "over HTTP"])("%s is judged as they would be, and audited", async (how) => {
    const { ask, server, world } = start();
    const answer = (approval, body) =>
      how === "over HTTP" ? server.approvals.answer(approval, body) : world.act(() => approvals.answer(approval, body));
    const [ruled, staff, judged] = [await ask("pay"), await ask("pay", { approver: "operator" }), await ask("limited")];
    for (const [approval, as] of [
      [ruled, { ...DANA, tenant: "globex" }],
      [ruled, { ...DANA, tenant: undefined }],
      [ruled, { ...DANA, subject: "alice" }],
      [ruled, { ...DANA, claims: undefined }],
      [staff, DANA],
      [judged, DANA],
    ]) {
      for (const approved of [true, false])
        await expect(answer(approval, { approved, as })).rejects.toMatchObject(FORBIDDEN);
    }
    await expect(answer(ruled, { ...YES, as: { tenant: "acme" } })).rejects.toThrow("subject");
    await expect(answer(ruled, { ...YES, as: DANA, actor: "eve" })).rejects.toThrow("Leave out `actor`");

    expect(await answer(judged, { ...YES, as: { ...DANA, claims: { limit: 20 } } })).toMatchObject({ actor: "dana" });
    expect(await answer(ruled, { ...YES, as: DANA })).toMatchObject({ status: "approved", actor: "dana" });
    expect((await world.act(() => audit.list({ q: "dana" }))).data[0]).toMatchObject({
      actor: "operator",
      outcome: "done",
      details: { id: ruled.id, "as.subject": "dana", "as.tenant": "acme" },
    });
  });

  test("takes a server's key, and an API key is recorded beside the person", async () => {
    const { ask, clientOf, server, withKey } = start();
    const approval = await ask("pay");
    const clerk = await clientOf({ subject: "eve", tenant: "acme" });
    await expect(clerk.approvals.answer(approval, { ...YES, as: DANA })).rejects.toThrow("Only the secret key");
    const keyed = async (role) => withKey((await server.keys.create({ name: role, role })).key);
    await expect((await keyed("viewer")).approvals.answer(approval, { ...YES, as: DANA })).rejects.toMatchObject(
      FORBIDDEN,
    );
    const answered = await (await keyed("approver")).approvals.answer(approval, { ...YES, as: DANA });
    expect(answered.actor).toBe("key:approver (for dana)");
  });
});

test("an inbox keeps its order, and takes a double click, a second tab and an erased run in its stride", async () => {
  const { ask, inboxOf, server, traced } = start();
  const asked = [await ask("pay"), await ask("pay"), await ask("pay")];
  const [one, two] = [await inboxOf(DANA), await inboxOf({ ...DANA, subject: "erin" })];
  const rows = (inbox) => inbox.view().approvals.map(({ id, status, actor, error }) => [id, status, actor, error]);
  await one.refresh();
  await two.refresh();

  await Promise.all([one.answer(asked[0], YES), one.answer(asked[0], { approved: false })]);
  await two.answer(asked[0], { approved: false });
  await two.answer(asked[1], { approved: false });
  await server.runs.delete(asked[2].runId);
  const late = await ask("pay");
  await traced();
  for (const inbox of [one, two]) {
    await inbox.refresh();
    expect(rows(inbox)).toEqual([
      [asked[0].id, "approved", "dana", undefined],
      [asked[1].id, "denied", "erin", undefined],
      [asked[2].id, "superseded", null, undefined],
      [late.id, "pending", null, undefined],
    ]);
  }
  one.clearAnswered();
  await one.refresh();
  expect(one.view()).toMatchObject({ approvals: [{ id: late.id, canAnswer: true }], error: undefined });
});
