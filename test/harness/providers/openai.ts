const ERROR_CODES = { 429: "rate_limit_exceeded", 503: "server_is_overloaded" };

/** One conversation with OpenAI's Responses API. */
export class OpenAIResponses {
  /** By id: each finished output item, with its neighbours in its response. */
  #issued = new Map();

  error(status, message) {
    const type = status === 400 ? "invalid_request_error" : "server_error";
    return { error: { message, type, param: null, code: ERROR_CODES[status] ?? null } };
  }

  #resolve(input) {
    return input.map((item) => (item.type === "item_reference" ? (this.#issued.get(item.id)?.item ?? item) : item));
  }

  *objections({ input, store = true }) {
    if (input.length === 0) yield "One of 'input' or 'previous_response_id' must be provided.";
    for (const { type, id, encrypted_content } of input) {
      const issued = this.#issued.get(id);
      if (encrypted_content && encrypted_content !== issued?.item.encrypted_content)
        yield `The encrypted content for item ${id} could not be verified.`;
      const lookedUp = type === "item_reference" || (type === "reasoning" && !encrypted_content);
      if (lookedUp && !(store && issued?.stored)) yield `Item with id '${id}' not found.`;
    }

    const items = this.#resolve(input);
    const ids = items.flatMap(({ id }) => id ?? []);
    if (new Set(ids).size < ids.length) yield "Duplicate item found.";
    for (const [index, { type, id, call_id }] of items.entries()) {
      const { before, after } = this.#issued.get(id) ?? {};
      if (type === "reasoning" && !standsFor(items[index + 1], after))
        yield `Item '${id}' of type 'reasoning' was provided without its required following item.`;
      if (before?.type === "reasoning" && items[index - 1]?.id !== before.id)
        yield `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${before.id}'.`;

      const paired = (others, kind) => others.some((other) => other.type === kind && other.call_id === call_id);
      if (type === "function_call" && !paired(items.slice(index), "function_call_output"))
        yield `No tool output found for function call ${call_id}.`;
      if (type === "function_call_output" && !paired(items.slice(0, index), "function_call"))
        yield `No tool call found for function call output with call_id ${call_id}.`;
    }
  }

  outline({ input }) {
    return this.#resolve(input).flatMap((item) => {
      if (item.type === "reasoning") return `reasoning: ${item.summary.map(({ text }) => text).join("")}`;
      if (item.type === "function_call") return `call: ${item.name} ${item.arguments}`;
      if (item.type === "function_call_output") return `result: ${item.output}`;
      return (typeof item.content === "string" ? [{ text: item.content }] : item.content).map((part) =>
        "text" in part ? `${item.role}: ${part.text}` : `file: ${part.image_url ?? part.file_data ?? part.file_url}`,
      );
    });
  }

  respond({ model, store = true, include = [] }, emit) {
    let sequence = 0;
    const send = (type, fields) => emit(type, { sequence_number: sequence++, ...fields });
    const output = [];
    const open = (prefix, fields, write, final) => {
      const item = { id: `${prefix}_${crypto.randomUUID()}`, status: "in_progress", ...fields };
      const at = { output_index: output.length, item_id: item.id };
      send("response.output_item.added", { output_index: at.output_index, item });
      return {
        write: (delta) => write(item, (type, more) => send(`response.${type}`, { ...at, ...more }), delta),
        close: () => {
          Object.assign(item, { status: "completed" }, final);
          const before = output.at(-1);
          if (before) this.#issued.get(before.id).after = item;
          this.#issued.set(item.id, { item, before });
          output.push(item);
          send("response.output_item.done", { output_index: at.output_index, item });
        },
      };
    };

    const response = { id: `resp_${crypto.randomUUID()}`, created_at: 1, model };
    send("response.created", { response });
    send("response.in_progress", { response });
    // Only the finished item's encrypted content is whole.
    const encrypted = () =>
      include.includes("reasoning.encrypted_content") && { encrypted_content: crypto.randomUUID() };
    return {
      text: () => open("msg", { type: "message", role: "assistant", content: [] }, writeText),
      reasoning: () => open("rs", { type: "reasoning", summary: [], ...encrypted() }, writeSummary, encrypted()),
      tool: ({ id, name }) => open("fc", { type: "function_call", call_id: id, name, arguments: "" }, writeArguments),
      fail: () => send("error", this.error(503, "Our servers are currently overloaded.")),
      finish: () => {
        for (const { id } of output) this.#issued.get(id).stored = store;
        const usage = {
          input_tokens: 111,
          input_tokens_details: { cached_tokens: 100 },
          output_tokens: 7,
          output_tokens_details: { reasoning_tokens: 3 },
        };
        send("response.completed", { response: { ...response, status: "completed", output, usage } });
      },
    };
  }
}

/** Whether an input item is this output item: by its id, or written out without one. */
function standsFor(given, issued) {
  if (!given || !issued) return false;
  if (given.id) return given.id === issued.id;
  return issued.type === "message" ? given.role === "assistant" : given.call_id === issued.call_id;
}

function writeText(item, send, delta) {
  item.content = [{ type: "output_text", text: (item.content[0]?.text ?? "") + delta }];
  send("output_text.delta", { content_index: 0, delta });
}

function writeSummary(item, send, delta) {
  const summary_index = item.summary.push({ type: "summary_text", text: delta }) - 1;
  send("reasoning_summary_part.added", { summary_index });
  send("reasoning_summary_text.delta", { summary_index, delta });
  send("reasoning_summary_part.done", { summary_index });
}

function writeArguments(item, send, delta) {
  item.arguments += delta;
  send("function_call_arguments.delta", { delta });
}
