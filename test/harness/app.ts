import { once } from "node:events";
import { get } from "node:http";
import { text as readText } from "node:stream/consumers";
import { afterAll, beforeAll, expect } from "vitest";
import { Runtime } from "./runtime.ts";
import { TEST_WORKER } from "./setup.ts";
import { stockTransport, Tab } from "./stock-client.ts";
import { World } from "./world.ts";

export const SECRET = "test-secret-0123456789abcdef";
export const PROVIDER_KEY = "sk-provider-0123456789abcdef";
const FINAL = /COMPLETED|FAILED|CANCELED|CRASHED|EXPIRED|TIMED_OUT/;

const answer = (status, type, text) => ({ status, body: type?.includes("json") ? JSON.parse(text) : text });

function bodyOf(request, { status, body }) {
  if (status !== 200) throw new Error(`${request}: ${status} ${JSON.stringify(body)}`);
  return body;
}

/** The test Worker in a real workerd, with the world that it talks to. */
export class TestApp {
  world = new World();
  #tabs = [];
  #skew = 0;

  async start({ bindings, ...options } = {}) {
    await this.world.start();
    const all = {
      STINT_SECRET_KEY: SECRET,
      PROVIDER_API_KEY: PROVIDER_KEY,
      WORLD: this.world.url,
      QUEUE_MODE: process.env.QUEUE_MODE ?? "deliver",
      ...bindings,
    };
    this.runtime = await new Runtime({ script: TEST_WORKER, bindings: all, ...options }).start();
    return this;
  }

  async stop() {
    await Promise.all(this.#tabs.map((tab) => tab.dispose()));
    await this.runtime?.stop();
    this.world.stop();
  }

  get url() {
    return this.runtime.url;
  }

  /** Resolves to `{ status, body }`, whatever the status. */
  async request(method, path, { body, token = SECRET, raw, headers } = {}) {
    const response = await fetch(this.url + path, {
      method,
      // No connection is reused, since the server may have been killed in between.
      headers: {
        connection: "close",
        "content-type": "application/json",
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      },
      body: raw ?? (body === undefined ? undefined : JSON.stringify(body)),
    });
    return answer(response.status, response.headers.get("content-type"), await response.text());
  }

  /** Most requests are polls, and this takes a third of the CPU that `fetch` does. */
  async #read(path, token = SECRET) {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const [response] = await once(get(this.url + path, { headers, agent: false }), "response");
    return answer(response.statusCode, response.headers["content-type"], await readText(response));
  }

  get = async (path, token) => bodyOf(`GET ${path}`, await this.#read(path, token));
  post = async (path, body, token) => bodyOf(`POST ${path}`, await this.request("POST", path, { body, token }));

  async token(scopes, options) {
    return (await this.post("/v1/auth/tokens", { scopes, ...options })).token;
  }

  /** SIGKILL, and a restart on the same state. */
  crash(bindings) {
    return this.runtime.restart({ SKEW: this.#skew, ...bindings });
  }

  /** Looks inside an object, or does something to it. See `test/worker/probes.ts`. */
  probe(address, method, ...args) {
    return this.post("/test/probe", { address, method, args });
  }

  /** Moves the Worker's clock on, and rings the alarms of these objects, which were set in real time. */
  async advance(ms, ...addresses) {
    this.#skew += ms;
    await this.post("/test/skew", { skew: this.#skew });
    for (const address of addresses) await this.probe(address, "ring");
  }

  /** Starts a run with a scope of its own in the world. */
  async trigger(task, payload = {}, scope = crypto.randomUUID(), options = undefined) {
    const { id } = await this.post(`/v1/tasks/${task}/trigger`, { payload: { scope, ...payload }, options });
    return this.run(id, scope);
  }

  /** Starts a task of `test/worker/scripts.ts` on these actions, with plans for its effects. */
  script(actions, { plans = {}, task = "script", scope = crypto.randomUUID(), options } = {}) {
    for (const [name, plan] of Object.entries(plans)) this.world.plan(scope, name, ...plan);
    return this.trigger(task, { actions }, scope, options);
  }

  /** Calls Stint in process, as a team's own handler would. */
  call(path, ...args) {
    return this.post("/test/call", { path, args });
  }

  run(id, scope) {
    const read = () => this.get(`/v1/runs/${id}`);
    const until = async (status) => {
      await expect.poll(async () => (await read()).status).toMatch(status);
      return read();
    };
    const effects = (name) => this.world.effects(scope, name);
    const spans = async () => (await this.get(`/v1/runs/${id}/trace`)).data;
    const names = () => effects().map(({ name }) => name);
    const child = async (kind = "subtask") => {
      const find = async () => (await spans()).find((span) => span.kind === kind)?.attributes.runId;
      await expect.poll(find).toBeDefined();
      return this.run(await find(), scope);
    };
    return {
      id,
      scope,
      address: `run:${id}`,
      path: `/v1/runs/${id}`,
      names,
      child,
      read,
      until,
      effects,
      spans,
      finished: () => until(FINAL),
    };
  }

  /** A new chat, whose model gives these replies. */
  async chat(replies, { agent = "support", subject = "alice", claims } = {}) {
    const id = crypto.randomUUID();
    const scopes = { read: { chats: [id] }, write: { chats: [id] } };
    const token = await this.token(scopes, { subject, claims, expiresIn: "365d" });
    this.world.script(id, ...replies);
    const path = `/v1/chats/${id}`;

    const chat = {
      id,
      path,
      token,
      scopes,
      address: `chat:${id}`,
      read: () => this.get(path),
      messages: async () => (await this.get(`${path}/messages`)).data,
      spans: async () => (await this.get(`${path}/trace`)).data,
      prompts: () => this.world.prompts(id),
      effects: (name) => this.world.effects(id, name),
      plan: (name, ...plans) => this.world.plan(id, name, ...plans),
      evict: () => this.runtime.evict("StintChat", id),
      until: async (status) => {
        await expect.poll(async () => (await this.#read(path)).body.status).toBe(status);
        return chat.read();
      },
      /** A send as the stock SSE transport makes it, read to its end. */
      send: (body, as = token) =>
        this.request("POST", `/v1/agents/${agent}/chat`, { body: { id, ...body }, token: as }),
      answer: (approvalId, body, as = token) =>
        this.request("POST", `${path}/approvals/${approvalId}`, { body, token: as }),
      transport: (kind, options) => stockTransport(kind, { url: this.url, agent, chatId: id, token, ...options }),
      tab: (kind = "websocket", { token: as = token, body, ...init } = {}) => {
        const tab = new Tab({ id, transport: chat.transport(kind, { token: as, body }), ...init });
        this.#tabs.push(tab);
        return tab;
      },
      /** What a page does when it loads. */
      reload: async (kind, init) => chat.tab(kind, { messages: await chat.messages(), ...init }),
      /** Waits for a tab to be ready, and to hold exactly what the server has stored. */
      undoing: async () => ({ type: "undo", messageId: (await chat.messages()).at(-1).id }),
      agrees: async (tab) => {
        await expect.poll(() => tab.status, { message: String(tab.error) }).toBe("ready");
        expect(tab.json).toEqual(await chat.messages());
      },
    };
    return chat;
  }
}

/** One app for all the tests of a file. */
export function sharedApp(options) {
  const app = new TestApp();
  beforeAll(async () => void (await app.start(typeof options === "function" ? options() : options)));
  afterAll(() => app.stop());
  return app;
}
