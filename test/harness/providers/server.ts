import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { AnthropicMessages } from "./anthropic.ts";
import { GeminiContents } from "./google.ts";
import { OpenAIResponses } from "./openai.ts";

/** Ends the text or reasoning in progress. Otherwise it stays open until something of another kind begins. */
export const endBlock = { endBlock: true };
/** The provider's own error event, in a response whose status was 200. Without a stream, it is an overload. */
export const errorEvent = { errorEvent: true };
/** Ends the response cleanly but early, as a proxy that times out does. */
export const hangUp = { hangUp: true };
/** A call whose input is this text, which need not be JSON. Gemini cannot send that, and sends no input. */
export const rawCall = (name, json, id = `call_${name}`) => ({ tool: { name, json, id } });
/** A tool that the provider runs itself: a web search, or for Gemini some code. */
export const providerCall = (query) => ({ providerCall: query });
/** Text that cites a page. */
export const cited = (text, url) => ({ cited: text, url });
/** A PNG that the model draws. Claude draws none. */
export const drawing = (base64) => ({ drawing: base64 });

/** An escape for half of a surrogate pair. `JSON.stringify` escapes no whole pair. */
const LONE_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89a-f]/;

/**
 * OpenAI's Responses API, Anthropic's Messages API and Google's Gemini API, streamed or not, each with the base URL
 * `/<scope>`. Replies are scripted as for `World`, but a request that the real service would refuse is refused, in its
 * words, and uses up no reply.
 */
export class Providers {
  /** Why, for each request that was refused in any scope. */
  refusals = [];
  #scopes = new Map();
  #server = createServer((request, response) =>
    this.#handle(request, response).catch((error) => {
      this.refusals.push(error.stack);
      response.destroy();
    }),
  );

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }

  /**
   * Returns a list that gains each accepted prompt, as lines such as "user: Hi" that are alike for all the APIs.
   * With a `contextWindow`, in tokens, a longer request is refused and usage is as counted. With `zeroRetention`,
   * OpenAI stores nothing, whatever it is asked.
   */
  script(scope, replies, { contextWindow, zeroRetention } = {}) {
    const openai = new OpenAIResponses(zeroRetention);
    const apis = { responses: openai, messages: new AnthropicMessages(), models: new GeminiContents() };
    const state = { replies: [...replies], prompts: [], requests: [], refusals: [], contextWindow, apis };
    this.#scopes.set(scope, { ...state, forget: () => openai.forget() });
    return state.prompts;
  }

  /**
   * A scope's `prompts`, its `refusals`, and all its `requests` as `{ raw, body, headers, tokens, refusal }`.
   * `forget()` expires what OpenAI has stored so far. `replies` and `contextWindow` may be changed.
   */
  scope(scope) {
    return this.#scopes.get(scope);
  }

  /** The same services without a socket, for `stint/test`, which waits for as long as any connection is open. */
  fetch = (url, { body, headers }) =>
    new Promise((resolve, reject) => {
      let output;
      const stream = new ReadableStream({
        start(controller) {
          output = controller;
        },
        cancel() {
          output = undefined;
        },
      });
      const response = {
        writeHead(status, headers) {
          resolve(new Response(stream, { status, headers }));
          return response;
        },
        write: (text) => output?.enqueue(Buffer.from(text)),
        end(text) {
          if (text) response.write(text);
          output?.close();
        },
        destroy: () => [reject, (error) => output?.error(error)].map((fail) => fail(new TypeError("fetch failed"))),
      };
      const request = { url: new URL(url).pathname, headers: Object.fromEntries(new Headers(headers)) };
      this.#handle(request, response, body).catch(reject);
    });

  async #handle(request, response, given) {
    const [, name, path, method] = request.url.split("/");
    const scope = this.#scopes.get(name);
    const [api, raw] = [scope.apis[path], given ?? (await readText(request))];
    // Gemini has these two in its URL.
    const inUrl = method && { model: method.split(":")[0], stream: method.includes(":stream") };
    const body = { ...inUrl, ...JSON.parse(raw) };
    const received = { raw, body, headers: request.headers };
    scope.requests.push(received);
    const answer = (status, json, headers) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(json));
    const fail = ({ status = 400, message, headers, ...details }) =>
      answer(status, api.error(status, message, details), headers);

    const [objection] = objections(scope, api, received);
    if (objection) {
      const refusal = typeof objection === "string" ? { message: objection } : objection;
      received.refusal = refusal.message;
      for (const { refusals } of [this, scope]) refusals.push(refusal.message);
      return fail(refusal);
    }
    scope.prompts.push(api.outline(body));
    const reply = [scope.replies.shift()].flat();
    if (reply[0]?.status) return fail(reply[0]);

    if (body.stream) response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (data) =>
      body.stream && response.write(`${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`);
    const writer = api.respond(body, send, scope.contextWindow ? received.tokens : 111);
    const fault = await play(reply, writer);
    if (fault?.drop) return response.destroy();
    if (fault?.errorEvent && !body.stream) return fail(api.overload);
    if (fault?.errorEvent) writer.fail();
    const whole = fault ? undefined : writer.finish();
    return body.stream ? response.end() : answer(200, whole);
  }
}

function* objections({ replies, contextWindow }, api, received) {
  const { raw, body, headers } = received;
  if (raw.length > api.maxRequest.bytes) yield api.maxRequest.refusal;
  const surrogate = raw.search(LONE_SURROGATE);
  if (surrogate >= 0) yield api.loneSurrogate(surrogate);
  yield* api.objections(body, headers);
  received.tokens = api.tokens(body);
  if (received.tokens > contextWindow) yield api.tooLong(received.tokens, contextWindow);
  if (replies.length === 0) yield "The script has run out.";
}

/** Resolves to the fault that cut the reply short, if one did. */
async function play(reply, writer) {
  let block;
  const close = () => {
    block?.close();
    block = undefined;
  };
  const write = (kind, text, call) => {
    if (block?.kind !== kind || call) {
      close();
      block = { kind, ...writer[kind](call) };
    }
    if (text) block.write(text);
  };

  for (const action of reply) {
    if (typeof action === "string") write("text", action);
    else if ("reasoning" in action) write("reasoning", action.reasoning);
    else if (action.tool) write("tool", action.tool.json ?? JSON.stringify(action.tool.input), action.tool);
    else if (action.cited) {
      write("text", action.cited);
      block.cite(action.url);
    } else if (action.providerCall || action.drawing) {
      close();
      if (action.drawing) writer.drawing?.(action.drawing);
      else writer.providerCall(action.providerCall);
    } else if (action.endBlock) close();
    else if (action.pass) await action.pass();
    else return action;
  }
  close();
}
