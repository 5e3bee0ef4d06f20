import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { AnthropicMessages } from "./anthropic.ts";
import { OpenAIResponses } from "./openai.ts";

/** Ends the text or reasoning in progress. Otherwise it stays open until something of another kind begins. */
export const endBlock = { endBlock: true };
/** The provider's own error event, in a response whose status was 200. */
export const errorEvent = { errorEvent: true };
/** Ends the response cleanly but early, as a proxy that times out does. */
export const hangUp = { hangUp: true };

/**
 * OpenAI's Responses API and Anthropic's Messages API, at `/<scope>/responses` and `/<scope>/messages`. Replies are
 * scripted as for `World`, but a request that the real service would refuse gets a 400.
 */
export class Providers {
  /** Why, for each request that was refused. */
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

  /** Returns a list that gains each accepted prompt, as lines such as "user: Hi" that are alike for both APIs. */
  script(scope, replies) {
    const prompts = [];
    const apis = { responses: new OpenAIResponses(), messages: new AnthropicMessages() };
    this.#scopes.set(scope, { replies: [...replies], prompts, apis });
    return prompts;
  }

  async #handle(request, response) {
    const [, scope, path] = request.url.split("/");
    const { replies, prompts, apis } = this.#scopes.get(scope);
    const [api, body] = [apis[path], await json(request)];
    const fail = ({ status, message, headers }) =>
      response
        .writeHead(status, { "content-type": "application/json", ...headers })
        .end(JSON.stringify(api.error(status, message)));

    const [refusal = replies.length === 0 && "The script has run out."] = api.objections(body);
    if (refusal) {
      this.refusals.push(refusal);
      return fail({ status: 400, message: refusal });
    }
    prompts.push(api.outline(body));
    const reply = [replies.shift()].flat();
    if (reply[0]?.status) return fail(reply[0]);

    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    await play(reply, api.respond(body, send), response);
  }
}

async function play(reply, writer, response) {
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
    else if (action.tool) write("tool", JSON.stringify(action.tool.input), action.tool);
    else if (action.endBlock) close();
    else if (action.pass) await action.pass();
    else {
      if (action.errorEvent) writer.fail();
      return action.drop ? response.destroy() : response.end();
    }
  }
  close();
  writer.finish();
  response.end();
}
