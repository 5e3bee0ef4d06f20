import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const USAGE = { prompt_tokens: 11, completion_tokens: 7 };

/** The prompt for a turn: the model calls each group of tools in `script` in turn, and then answers. */
export const promptFor = (scope, script, remark = "") =>
  JSON.stringify({ scope, script, remark: "" }).replace('"remark":""', `"remark":"${remark}"`);

/** The model refuses any history that holds this, as real ones do. */
export const HALF_AN_EMOJI = "\ud83d";

/** The model and the side effects that the Worker calls. Both write in the ledger, and take long enough to be hit. */
export class Outside {
  /** By call: a promise that it waits for before it says any more. */
  holds = new WeakMap();
  /** By model call: a function that fails it. */
  failers = new WeakMap();
  /** Given the address of a step that crashes its object. */
  onDeadly;
  /** By tenant: the dollars that its calls of the priced model have cost. */
  bills = new Map();
  #ledger;
  #dice;
  #server = createServer((request, response) =>
    json(request).then(
      (body) => {
        if (request.url === "/effect") return this.#effect(body, response);
        return body.model === "priced" ? this.#pricedModel(body, response) : this.#model(body, response);
      },
      () => response.destroy(),
    ),
  );

  constructor(ledger, dice) {
    this.#ledger = ledger;
    this.#dice = dice;
  }

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }

  #begin(details, response) {
    const call = this.#ledger.begin(details);
    // A connection that is kept could close just as it is reused, which would be a fault that nobody planned.
    response.setHeader("connection", "close");
    response.on("close", () => this.#ledger.open.delete(call));
    return call;
  }

  async #effect(details, response) {
    const call = this.#begin(details, response);
    if (details.deadly) return this.onDeadly(call.address);
    await sleep(this.#dice.below(200));
    await this.holds.get(call);
    this.#ledger.answered(call);
    response.end(call.receipt);
  }

  /** Each request costs $0.50, even if nobody is left to hear the answer. Its prompt is the tenant. */
  async #pricedModel({ messages: [{ content: tenant }] }, response) {
    this.bills.set(tenant, (this.bills.get(tenant) ?? 0) + 0.5);
    await sleep(this.#dice.below(400));
    const choices = [{ message: { role: "assistant", content: "Done." }, finish_reason: "stop" }];
    response.setHeader("connection", "close");
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: 1, completion_tokens: 500 } }));
  }

  async #model({ model: address, messages, stream }, response) {
    if (messages.some(({ content }) => content?.includes(HALF_AN_EMOJI))) {
      this.#ledger.count("histories refused");
      return response.writeHead(400, { connection: "close" }).end('{"error":{"message":"Not valid JSON."}}');
    }
    const asked = messages.findLastIndex(({ role }) => role === "user");
    const { scope, script } = JSON.parse(messages[asked].content);
    const round = messages.slice(asked).filter((message) => message.tool_calls).length;
    const call = this.#begin({ kind: "llm", key: `${scope}/${round}/model`, address, messages }, response);

    this.failers.set(call, () => {
      this.#ledger.open.delete(call);
      if (response.headersSent) response.destroy();
      else response.writeHead(this.#dice.pick([429, 500, 503])).end('{"error":{"message":"A planned failure."}}');
    });
    const pause = async () => {
      await sleep(this.#dice.below(80));
      await this.holds.get(call);
      return this.#ledger.open.has(call);
    };

    // Each attempt says something else, as a real model would.
    const words = [call.receipt, " Let", " me", " see."];
    const toolCalls = (script[round] ?? []).map((name, index) => {
      const input = { scope: `${scope}/${round}/${name}`, receipt: call.receipt, amount: this.#dice.below(1e6) };
      const id = `call_${call.begun}_${index}`;
      return { index, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
    });
    const ending = { finish_reason: toolCalls.length > 0 ? "tool_calls" : "stop" };
    const event = (choice, usage) => `data: ${JSON.stringify({ choices: [choice], usage })}\n\n`;

    for (const delta of [...words.map((content) => ({ content })), { tool_calls: toolCalls }]) {
      if (!(await pause())) return;
      if (stream) response.write(event({ delta }));
    }
    if (!(await pause())) return;
    this.#ledger.answered(call);
    const message = { role: "assistant", content: words.join(""), tool_calls: toolCalls };
    response.end(
      stream
        ? `${event({ delta: {}, ...ending }, USAGE)}data: [DONE]\n\n`
        : JSON.stringify({ choices: [{ message, ...ending }], usage: USAGE }),
    );
  }
}
