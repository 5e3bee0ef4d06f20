// The built command, as a process, in a project whose configuration names the port of a real workerd.
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { SECRET, sharedApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";
import { eventually } from "../harness/eventually.ts";
import { freePort } from "../harness/runtime.ts";
import { callTool, drop, gate, httpError } from "../harness/world.ts";
import { folders, start } from "./command.ts";

const script = ".cache/test/cli-worker.js";
beforeAll(() => bundle("test/cli/worker.ts", script));
const app = sharedApp({ script });
const folder = folders();
const CONFIG = readFileSync("docs/guides/deploying.md", "utf8").match(/```toml\n([\s\S]*?)```/)[1];
const windows = (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
let home;

function project({ port = new URL(app.url).port, config = CONFIG, ...files } = {}) {
  return folder({
    "wrangler.toml": `${config}\n[dev]\nip = "127.0.0.1"\nport = ${port}\n`,
    ".dev.vars": `\uFEFFSTINT_SECRET_KEY="${SECRET}" # local\r\n`,
    "src/index.ts": readFileSync("test/cli/worker.ts"),
    ...files,
  });
}
beforeAll(() => {
  home = project();
});

/** A string is split at its spaces. */
const begin = (args, options) => start(args.split?.(" ") ?? args, { cwd: home, ...options });
const stint = (args, options) => begin(args, options).ended;
async function output(args, options) {
  const { code, stdout, stderr } = await stint(args, options);
  expect(code, stderr).toBe(0);
  return stdout;
}
const json = async (args, options) => JSON.parse(await output([...(args.split?.(" ") ?? args), "--json"], options));
const get = (path) => app.get(`/stint/v1${path}`);
const trigger = async (task, payload) => (await app.post(`/stint/v1/tasks/${task}/trigger`, { payload })).id;
const until = (path, expected) => eventually(async () => expect(await get(path)).toMatchObject(expected));

/** One line, no stack, and nothing on standard output. */
async function fails(args, code, message, options) {
  const ended = await stint(args, options);
  expect(ended).toEqual({ code, stdout: "", stderr: expect.stringMatching(/^error: .*\n$/) });
  expect(ended.stderr).toMatch(message);
}

describe.concurrent("runs", () => {
  test("a payload comes from an argument, a file as Windows saves it, or standard input", async () => {
    const payload = { name: "Zoë", lines: [1, 2] };
    const text = JSON.stringify(payload, null, 2);
    const file = join(folder({ "payload.json": windows(text) }), "payload.json");
    expect(JSON.parse(await output(["trigger", "echo", "--wait", "--file", file]))).toEqual(payload);
    expect(await json("trigger echo --wait", { input: `\uFEFF${text}` })).toMatchObject({ output: payload });
    const id = (await output(["trigger", "echo", text, "--tag", "a", "--tag", "b"])).trim();
    await until(`/runs/${id}`, { output: payload, tags: ["a", "b"] });
  });

  test("--wait shows progress while the run goes on, and the trace is a tree", async () => {
    const packing = gate();
    app.world.plan("live", "pack", packing);
    const { printed, ended } = begin('trigger ship {"scope":"live"} --wait');
    await eventually(() => expect(printed.stderr).toContain("EXECUTING"));
    packing.open();
    const { code, stdout, stderr } = await ended;
    expect([code, JSON.parse(stdout)]).toEqual([0, { label: "FRAGILE" }]);
    for (const line of ["stage: packing", "notes: Packed.", "COMPLETED"]) expect(stderr).toContain(`  ${line}`);

    const [id] = stderr.match(/run_\w+/);
    await eventually(async () =>
      expect((await get(`/runs/${id}/trace`)).data.filter(({ status }) => status === "ok")).toHaveLength(5),
    );
    const shown = (await output(`runs show ${id}`)).replace(/ {2}[\d.]+m?s$/gm, "");
    expect(shown).toMatch(/^Status +COMPLETED$/m);
    expect(shown.split("\n\n")[1].split("\n")).toEqual([
      "run ship",
      '├─ info Packing {"scope":"live"}',
      "├─ step pack",
      "└─ subtask shout",
      "   └─ run shout",
      "",
    ]);
  });

  test("a failed run fails the command, and can be listed, retried, replayed and forked", async () => {
    app.world.plan("flaky", "pack", httpError(500, "No boxes."));
    const id = await trigger("ship", { scope: "flaky" });
    const { code, stderr } = await stint(`runs follow ${id}`);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`error: ${id} ended as FAILED. Error: No boxes.`)]);
    await until("/runs?task=ship&status=FAILED", { data: [{ id }] });
    expect(await output("runs list --task ship --status failed")).toMatch(
      new RegExp(`^ID\t.*\n${id}\tship\tFAILED\t.*\n$`),
    );
    expect(await json(`runs retry ${id} --wait`)).toMatchObject({ id, status: "COMPLETED" });
    await fails(`runs cancel ${id}`, 1, "already ended as COMPLETED");
    expect((await json(`runs replay ${id} --wait`)).id).not.toBe(id);
    expect(app.world.effects("flaky")).toHaveLength(3);
    const fork = await json(`runs fork ${id} --from pack --wait`);
    expect([fork.status, app.world.effects("flaky").length]).toEqual(["COMPLETED", 4]);
    expect(await output(`runs show ${fork.id}`)).toContain(`${id}, at pack#0`);
    await fails(`runs resume ${id}`, 1, "COMPLETED");
  });

  test("a run is triggered for a tenant, and listed by it", async () => {
    const { id } = await json("trigger echo 1 --tenant acme --wait");
    await until("/runs?tenant=acme", { data: [{ id }] });
    expect(await output("runs --tenant acme")).toMatch(new RegExp(`^ID\tTENANT\t.*\n${id}\tacme\techo\t.*\n$`));
  });

  test("a run that waits outlasts --timeout, and can be cancelled", async () => {
    const { code, stderr } = await stint("trigger echo 1 --delay 1h --timeout 1");
    expect([code, stderr]).toEqual([4, expect.stringContaining("is still DELAYED")]);
    expect(await json(`runs cancel ${stderr.match(/run_\w+/)}`)).toMatchObject({ status: "CANCELED" });
  });

  test("an approval is listed, and answered once by its id alone", async () => {
    const run = await trigger("ship", { scope: "customs", ask: true });
    await until(`/approvals?runId=${run}`, { data: [{ toolName: "customs" }] });
    const [{ id }] = await json(`approvals --run ${run}`);
    expect(await output(`approvals deny ${id} --reason Late`)).toBe('denied customs {"label":"FRAGILE"}\n');
    await fails(`approvals approve ${id} --run ${run}`, 1, "denied");
    await until(`/runs/${run}`, { output: { approved: false, reason: "Late" } });
  });

  test("an approval is answered in a person's name, only if they may", async () => {
    const run = await trigger("ship", { scope: "as", ask: true });
    await until(`/approvals?runId=${run}`, { data: [{ toolName: "customs" }] });
    const [{ id }] = await json(`approvals --run ${run}`);
    const approve = (as) => stint(["approvals", "approve", id, "--as", JSON.stringify(as)]);
    expect((await approve({ subject: "dana", tenant: "acme" })).stderr).toContain("no such approval for this person");
    expect((await approve({ subject: "dana" })).code).toBe(0);
    await until(`/runs/${run}`, { output: { approved: true, actor: "dana" } });
  });

  test("no text can put an escape sequence on the terminal", async () => {
    const text = "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202eend";
    const { stderr } = await stint(["trigger", "parrot", JSON.stringify(text), "--wait"]);
    const [id] = stderr.match(/run_\w+/);
    await until(`/logs?runId=${id}`, { data: [{ level: "warn" }] });
    const printed = await Promise.all(
      [`runs show ${id}`, `logs --run ${id}`, `runs show ${id} --json`].map((args) => output(args)),
    );
    for (const one of [stderr, ...printed]) {
      expect(one).toContain("\\u001b[2J");
      expect(one).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
    }
    expect(JSON.parse(printed[2]).error.message).toBe(text);
  });
});

describe.concurrent("chat", () => {
  test("it streams, asks for an approval, and carries on", async () => {
    const [id, halfway] = ["talk", gate()];
    app.world.script(id, ["Let me ", halfway, "see.", callTool("refund", { amount: 5 })], "Done\x1b[2J.", "Bye.");
    const { child, printed, ended } = begin(`chat --id ${id}`, { input: null });
    child.stdin.write("Refund me\n");
    await eventually(() => expect(printed.stdout).toBe("Let me "));
    halfway.open();
    await eventually(() => expect(printed.stderr).toContain('refund needs approval\n{\n  "amount": 5\n}'));
    expect(app.world.effects(id)).toEqual([]);
    child.stdin.end("Yes\r\nThanks\n");
    const stdout = 'Let me see.\n  → refund {"amount":5}\n  ← refund done\nDone\\u001b[2J.\nBye.\n';
    expect(await ended).toMatchObject({ code: 0, stdout });
    expect(app.world.effects(id)).toHaveLength(1);
    await eventually(async () => expect(await output(`chats ${id} REFUND`)).toContain("Refund me"));
    expect(await output(`chats list ${id} kayak`)).not.toContain("Refund me");
    expect(await output(`chats show ${id}`)).toMatch(/^› Refund me\nLet me see.[\s\S]*› Thanks\nBye.\n/);
  });

  test("anything but yes or no leaves an approval open, and a later chat can answer it", async () => {
    app.world.script("later", callTool("refund"), "As you wish.");
    const { code, stdout } = await stint("chat support Refund --id later --json", { input: "yes please no\n" });
    expect([code, JSON.parse(stdout)]).toMatchObject([
      4,
      { status: "waiting", pendingApprovals: [{ toolName: "refund" }] },
    ]);
    expect(await json("chat --id later", { input: "no: too much\n" })).toMatchObject({ text: "As you wish." });
    expect(JSON.stringify(app.world.prompts("later")[1])).toContain("too much");
    expect(app.world.effects("later")).toEqual([]);
  });

  test("a reply streams in a chat whose id has to be escaped", async () => {
    const [id, halfway] = ["user/é 1", gate()];
    app.world.script(id, ["One ", halfway, "moment."]);
    const { printed, ended } = begin(["chat", "-m", "Hi", "--id", id]);
    await eventually(() => expect(printed.stdout).toBe("One "));
    halfway.open();
    expect(await ended).toMatchObject({ code: 0, stdout: "One moment.\n" });
  });

  test("the command that is suggested for an approval can be pasted, whatever the chat's id", async () => {
    const id = "Zoë's $HOME";
    app.world.script(id, callTool("refund"));
    const { stderr } = await stint(["chat", "-m", "Refund", "--id", id]);
    expect(stderr).toContain("--chat 'Zoë'\\''s $HOME'");
  });

  test("calls that a provider gives one id are each printed, and an approval is shown whole", async () => {
    const input = { memo: "x".repeat(17_000), account: "GB-1234" };
    app.world.script("twice", callTool("refund", { amount: 1 }), callTool("refund", input));
    const { stdout } = await stint("chat -m Refund --id twice", { input: "y\n" });
    expect(stdout).toMatch(/^ {2}→ refund \{"amount":1\}\n {2}← refund done\n {2}→ refund \{"memo":"x+…\n$/);
    const [{ id }] = (await get("/chats/twice")).pendingApprovals;
    await until("/approvals?chatId=twice", { data: [{ id }] });
    expect((await json(`approvals show ${id}`)).input).toEqual(input); // the list's copy is cut before the account
  });

  test("a sub-agent's approval is asked for too", async () => {
    app.world.script("deep", callTool("clerk", { prompt: "Refund it" }), "All done.");
    app.world.script("deep/clerk", callTool("refund"), "Refunded.");
    expect(await output("chat -m Refund --id deep", { input: "y\n" })).toMatch(/← Refunded.\nAll done.\n$/);
    expect(app.world.effects("deep")).toHaveLength(1);
  });

  test("text that a retry takes back is marked, and a turn that fails or is stuck fails the command", async () => {
    const seen = gate();
    app.world.script("rough", ["Wrong", seen, drop], "Right.", httpError(402, "No credit."), callTool("locate"));
    const { printed, ended } = begin("chat --id rough", { input: "One\nTwo\n" });
    await eventually(() => expect(printed.stdout).toBe("Wrong"));
    seen.open();
    expect(await ended).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^Wrong\n.*starts again.*\nRight.\n$/),
    });
    expect(await stint("chat -m Three --id rough")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("in a page"),
    });
  });
});

describe.concurrent("managing", () => {
  test("schedules", async () => {
    const options = "--timezone Europe/Paris --external-id acme --idempotency-key k".split(" ");
    const create = ["schedules", "create", "nightly", "0 3 1 1 *", ...options];
    const { id } = await json(create);
    expect((await json(create)).id).toBe(id);
    expect(await json(["schedules", "update", ` ${id} `, "--external-id", ""])).toMatchObject({ externalId: null });
    await output(`schedules pause ${id}`);
    expect(await output("schedules")).toContain(`${id}\tnightly\t0 3 1 1 *\tEurope/Paris\tpaused`);
    expect(await output(`schedules run ${id} --wait`)).toBe("swept\n");
    await output(`schedules delete ${id}`);
    expect((await get("/schedules")).data).toEqual([]);
  });

  test("an erasure prints its receipt", async () => {
    expect(await output("erase --tenant nobody --subject none --wait")).toMatch(/"chats": ?0/);
  });

  test("prompt overrides", async () => {
    await output("prompts override greeting --file - --percentage 10%", { input: windows("Hello,\n{{name}}\n") });
    expect((await get("/prompts/greeting")).override).toMatchObject({ content: "Hello,\n{{name}}", percentage: 10 });
    expect(await output("prompts")).toContain("greeting\tv1\tv2, 10%");
    expect(await json("prompts reset greeting --reason Worse")).toMatchObject({ override: null });
    expect(await output("prompts history greeting --limit 1")).toMatch(/^WHEN.*\n.*\tremoved\t.*\tWorse\n$/);
  });

  test("a key is printed once, acts within its role, and is revoked by its name", async () => {
    const create = "keys create ci --role viewer --expires-in 1d --idempotency-key k";
    const env = { STINT_API_KEY: await output(create) };
    expect(await output(create)).toBe(env.STINT_API_KEY);
    expect(await json("whoami", { env })).toMatchObject({ name: "ci", role: "viewer", keyFrom: "STINT_API_KEY" });
    await fails("trigger echo 1", 1, "operator", { env });
    await output(["keys", "revoke", " ci "]);
    expect(await output("audit CI revoke")).toMatch(/^WHEN.*\n.*key.revoke.*\n$/);
    expect(await output("keys")).toMatch(/\tci\tviewer\trevoked\t…\S{4}\t/);
    expect(await output("audit --action key")).toMatch(/key.revoke.*\n.*key.create/);
  });

  test("errors are grouped, and can be resolved", async () => {
    await trigger("shout", 1);
    await until("/errors?task=shout", { data: [{ count: 1 }] });
    const [, id] = (await output("errors --task shout")).match(/^(\w+)\tshout\t1\t.*TypeError/m);
    await output(`errors resolve ${id}`);
    expect(await get(`/errors/${id}`)).toMatchObject({ status: "resolved" });
  });

  test("health passes on localhost, where no cron trigger fires", async () => {
    expect((await get("/health")).problems).toEqual([expect.stringMatching(/^The cron trigger/)]);
    expect(await json("health")).toMatchObject({ status: "ok", problems: [] });
  });

  test("queries", async () => {
    const options = { tags: "counted", delay: "1h" };
    await app.post("/stint/v1/tasks/shout/batch", { items: ["a", "b"].map((payload) => ({ payload, options })) });
    await until("/runs?tag=counted", { data: [{}, {}] });
    const query = "query runs --select task,count --group-by task --where tag=counted --where version>=1";
    expect(await output(query)).toBe("task\tcount\nshout\t2\n");
    expect(await output(`${query} --where version<2 --csv`)).toMatch(/^task,count\nshout,2/);

    const narrow = "--import=data:text/javascript,Object.assign(process.stdout,{isTTY:true,columns:40})";
    const rows = await output("query runs --select id,createdAt --where tag=counted", {
      env: { NODE_OPTIONS: narrow },
    });
    expect(rows).toMatch(/^run_\w{32} +[\d-]+…$/m); // an id is there to be copied
  });

  test("usage, as a table and as CSV", async () => {
    expect(await output("usage --tenant nobody")).toMatch(/^cost\tcalls\t.*\n0\t0\t/);
    expect(await output("usage --tenant nobody --group-by day,eval --csv")).toMatch(/^day,eval,calls,.*,cost\s+$/);
    await fails("usage --group-by colour", 1, "colour");
  });

  test("an eval fails below its threshold, and shows the worst case first", async () => {
    const { code, stdout, stderr } = await stint("eval --threshold 80%");
    expect([code, stderr]).toEqual([1, expect.stringContaining("error: exact-match scored 0.5, below 0.8.")]);
    expect(stdout).toMatch(/^CASE\texact-match\tOUTPUT\nwrong\t0.00\tB\nright\t1.00\tA\n/);
    const [id] = stderr.match(/(?<= as )\w+/);
    await output(`evals show ${id} --threshold exact-match=0.5`);
    await fails(`evals show ${id} --threshold exact=0.5`, 2, "the scorers are: exact-match");
    await fails(`evals cancel ${id}`, 1, "already ended as completed");
  });

  test("an eval fails if --live-tool matches no tool", async () => {
    const { code, stderr } = await stint(["eval", "--live-tool", "refund"]);
    expect([code, stderr]).toEqual([1, expect.stringContaining('No tool matches "refund" in liveTools')]);
  });

  test("an eval takes a spreadsheet's file, and leaves no dataset behind", async () => {
    const file = join(folder({ "my cases.csv": windows("Cases\nInput;Expected\né;É\n") }), "my cases.csv");
    const report = await json(["eval", "--task", "shout", "--scorer", "exact-match", "-d", file, "-t", "1"]);
    expect(report).toMatchObject({ scores: [{ mean: 1 }], results: [{ case: { input: "é" } }] });
    expect((await get("/datasets")).data).toEqual([]);

    await output(["datasets", "upload", " words ", file]);
    const input = "input\na\nb\n";
    await fails("datasets upload words -", 1, /already a dataset "words", with 1 case.*--replace/, { input });
    expect(await output("datasets upload words - --replace", { input })).toBe("words has 2 cases.\n");
    expect(await json(`evals show ${report.id.slice(0, 12)}`)).toMatchObject({ id: report.id });
    expect(await json(`runs show ${report.id.slice(0, 12)}`)).toMatchObject({ id: report.id });
  });
});

describe.concurrent("finding the app", () => {
  test("from a folder within the project, with JSONC, an environment and .env", async () => {
    const cwd = folder({
      "wrangler.jsonc": `// ours\n{ "main": "src/index.ts", "dev": { "port": ${new URL(app.url).port}, }, "env": { "qa": {} } }`,
      ".env": "STINT_SECRET_KEY=another",
      ".env.qa": `export STINT_SECRET_KEY=${SECRET}`,
      "src/index.ts": 'export { default } from "./app/stint.ts";',
      "src/app/stint.ts": readFileSync("test/cli/worker.ts"),
    });
    expect(await output("agents --env qa", { cwd: join(cwd, "src") })).toContain("support\tRefunds orders");
    await fails("agents", 3, "did not accept the key in .env.", { cwd });
  });

  test("with no project, by STINT_URL and a key", async () => {
    const env = { STINT_URL: `${app.url.replace("http://", "")}/stint/`, STINT_API_KEY: ` ${SECRET}\n` };
    expect(await output("tasks", { cwd: folder(), env })).toContain("Gives its payload back");
    await fails("tasks", 2, "pass --url", { cwd: folder() });
  });

  test("the local secret goes to no other host, even by a redirect", async () => {
    const requests = [];
    const server = createServer((request, response) => {
      requests.push(request.url);
      response.writeHead(307, { location: "/elsewhere" }).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address();
    // This address reaches the same server, but is not written as a loopback address is.
    await fails(`tasks --url http://[::ffff:127.0.0.1]:${port}`, 3, "Set STINT_API_KEY");
    expect(requests).toEqual([]);
    await fails(`tasks --url http://127.0.0.1:${port}`, 3, "answered 307, but not as Stint's API");
    expect(requests).toEqual(["/v1/tasks"]);
    server.close();
  });

  test("an app that is down, or under another path, gives one line", async () => {
    await fails("runs follow run_1", 3, /ECONNREFUSED.*wrangler dev/, { cwd: project({ port: await freePort() }) });
    await fails(`tasks --url ${app.url}`, 3, "basePath");
  });
});

describe.concurrent("bad input", () => {
  test.for([
    ["trigger echo --file missing.json", 2, "missing.json cannot be read: there is no such file"],
    ["trigger echo", 2, "Standard input is not valid JSON", "{\n'a': 1\n}"],
    ["trigger echo", 2, "not UTF-8", Buffer.from('"é"', "latin1")],
    ["trigger echo 12345678901234567890", 2, "too large to keep"],
    ["trigger ship {}", 1, "scope"],
    ["datasets delete mistyped", 1, "mistyped"],
    ["erase", 1, "Give a tenant, a subject, or both"],
    ["rnus", 2, "Did you mean runs?"],
  ])("%s: %i, %s", ([args, code, message, input]) => fails(args, code, message, { input }));

  test("with --json, the error is JSON too", async () => {
    const { code, stderr } = await stint("runs show run_none --json");
    expect([code, JSON.parse(stderr)]).toMatchObject([1, { error: { code: "run_not_found" } }]);
  });

  test("the manual names every command that --help does", async () => {
    const commands = [...(await output("--help")).matchAll(/^ {2}(?!help)([a-z]+) /gm)].map(([, name]) => name);
    expect(commands.length).toBeGreaterThan(15);
    expect(commands.filter((name) => !readFileSync("docs/reference/cli.md", "utf8").includes(`stint ${name}`))).toEqual(
      [],
    );
  });
});

describe.concurrent("doctor", () => {
  test("finds nothing wrong with the documented configuration", async () => {
    const cwd = project({ "node_modules/stint/package.json": "{}" });
    symlinkSync(resolve("node_modules/ai"), join(cwd, "node_modules/ai"));
    expect(await output("doctor", { cwd })).toMatch(/stint has 1 agent and 5 tasks.\n\nAll is well.\n$/);
  });

  test("finds the app on Vite's port, when Vite serves it", async () => {
    const vite = `import "@cloudflare/vite-plugin"; export default { server: { port: ${new URL(app.url).port} } };`;
    const cwd = project({ port: await freePort(), "vite.config.ts": vite });
    expect((await stint("doctor", { cwd })).stdout).toContain("stint has 1 agent");
  });

  test("gives each fault with its fix", async () => {
    const config = CONFIG.replace(/^(StintGate|consumers|triggers).*/gm, "").replace("2026-12-01", "2026-09-01");
    const cwd = project({ config, ".dev.vars": "OTHER=1", "src/index.ts": '// export * from "stint/objects";' });
    const { code, stdout } = await stint("doctor --json", { cwd });
    const faults = JSON.parse(stdout).findings.filter(({ status }) => status === "fault");
    expect([code, faults.map(({ check, message, fix }) => `${check}: ${message} ${fix}`)]).toEqual([
      1,
      [
        /^compatibility: .*2026-09-01.*Set compatibility_date/,
        /^objects: .*missing: StintGate\. List them under exports/,
        /^queue: Nothing consumes the queue my-app-stint\. Add a consumer/,
        /^cron: .*Add "\* \* \* \* \*"/,
        /^secrets: .*in \.dev\.vars.*openssl/,
        /^code: .*export \* from "stint\/objects"/,
        /^packages: .*stint.*not on npm/,
        /^packages: .*npm install ai/,
        /^app: There is no key/,
      ].map((pattern) => expect.stringMatching(pattern)),
    ]);
  });
});
