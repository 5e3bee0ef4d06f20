import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A point in a script where the model or a tool stops, until the test lets it go on. */
export function gate() {
  const [reached, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  const pass = () => {
    reached.resolve();
    return opened.promise;
  };
  return { reached: reached.promise, open: opened.resolve, pass };
}

export const callTool = (name, input = {}, id = `call_${name}`) => ({ tool: { name, input, id } });
export const reasoning = (text) => ({ reasoning: text });
export const httpError = (status, message = "The provider failed.", headers = {}) => ({ status, message, headers });
/** What the provider says that a reply used, and which model it says answered. */
export const billed = (model, usage) => ({ bill: { model, ...(usage !== undefined && { usage }) } });
export const drop = { drop: true };

/**
 * Everything outside the runtime, so it remembers through a crash: a scripted model that speaks OpenAI's wire format,
 * and a ledger of side effects. Both are kept by `scope`, which is a chat's id or a run's own name for itself.
 */
export class World {
  #scopes = new Map();
  #server = createServer((request, response) => this.#handle(request, response).catch(() => response.destroy()));

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }

  #scope(name) {
    if (!this.#scopes.has(name)) this.#scopes.set(name, { replies: [], prompts: [], effects: [], plans: {} });
    return this.#scopes.get(name);
  }

  /** One reply for each call of the model, retries included. A reply is a list of text, tool calls, gates and faults. */
  script(scope, ...replies) {
    this.#scope(scope).replies.push(...replies);
  }

  /** What the next calls of an effect do: wait at a gate, fail with an `httpError`, or return `{ result }`. */
  plan(scope, name, ...plans) {
    this.#scope(scope).plans[name] = plans;
  }

  /** The messages of each call of the model. */
  prompts(scope) {
    return this.#scope(scope).prompts;
  }

  effects(scope, name) {
    return this.#scope(scope).effects.filter((effect) => name === undefined || effect.name === name);
  }

  async #handle(request, response) {
    const body = await json(request);
    if (request.url !== "/effect") return this.#model(body, response);

    const { effects, plans } = this.#scope(body.scope);
    effects.push(body);
    const plan = plans[body.name]?.shift();
    await plan?.pass?.();
    response.writeHead(plan?.status ?? 200).end(JSON.stringify(plan?.message ?? plan?.result ?? `${body.name} done`));
  }

  async #model({ model, messages, input, stream }, response) {
    const { replies, prompts } = this.#scope(model);
    prompts.push(messages ?? input);
    const reply = [replies.shift() ?? httpError(400, "The script has run out.")].flat();
    const fault = reply.find((action) => action.status);
    if (fault) {
      for (const action of reply) await action.pass?.();
      const headers = { "content-type": "application/json", ...fault.headers };
      return response.writeHead(fault.status, headers).end(JSON.stringify({ error: { message: fault.message } }));
    }

    const calls = reply.flatMap(({ tool }) => tool ?? []);
    const toolCall = (call) => ({
      index: calls.indexOf(call),
      id: call.id,
      type: "function",
      function: { name: call.name, arguments: JSON.stringify(call.input) },
    });
    const ending = { finish_reason: calls.length > 0 ? "tool_calls" : "stop" };
    const bill = { usage: { prompt_tokens: 11, completion_tokens: 7 }, ...reply.find((action) => action.bill)?.bill };
    if (input)
      return response
        .writeHead(200)
        .end(JSON.stringify({ data: input.map(() => ({ embedding: [0, 1, 0] })), ...bill }));
    if (!stream) {
      for (const action of reply) await action.pass?.();
      const content = reply.filter((action) => typeof action === "string").join("");
      const reasoning_content = reply.find((action) => action.reasoning)?.reasoning;
      const message = { role: "assistant", content, reasoning_content, tool_calls: calls.map(toolCall) };
      return response.writeHead(200).end(JSON.stringify({ choices: [{ message, ...ending }], ...bill }));
    }

    const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
    const delta = (fields) => response.write(event({ choices: [{ delta: fields }] }));
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    for (const action of reply) {
      if (typeof action === "string") delta({ content: action });
      else if (action.reasoning) delta({ reasoning_content: action.reasoning });
      else if (action.tool) delta({ tool_calls: [toolCall(action.tool)] });
      else if (action.drop) return response.destroy();
      else await action.pass?.();
    }
    response.end(`${event({ choices: [{ delta: {}, ...ending }], ...bill })}data: [DONE]\n\n`);
  }
}
