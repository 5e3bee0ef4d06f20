import { isDeepStrictEqual } from "node:util";

/** Models with "preserved thinking": a signature also vouches for everything that came before its block. */
const BINDS_THINKING = /^claude-(opus|sonnet|haiku)-5-5/;
const ERROR_TYPES = { 400: "invalid_request_error", 429: "rate_limit_error", 529: "overloaded_error" };

const isThinking = ({ type }) => type === "thinking";
const isBlank = ({ type, text }) => type === "text" && text.trim() === "";
const isResult = ({ type }) => type === "tool_result";
const blocksOf = (messages) => messages.flatMap(({ role, content }) => content.map((block) => ({ role, ...block })));
const callIds = (message) => message?.content.filter(({ type }) => type === "tool_use").map(({ id }) => id) ?? [];

/** What a thinking block that follows these blocks is bound to. */
function bindingOf({ system, tools }, before) {
  return {
    prefix: { system, tools, blocks: before.filter((block) => !isThinking(block)) },
    previous: before.findLast(isThinking)?.signature,
  };
}

/** One conversation with Anthropic's Messages API. */
export class AnthropicMessages {
  /** By signature. */
  #signed = new Map();

  error(status, message) {
    return { type: "error", error: { type: ERROR_TYPES[status], message } };
  }

  *objections(body) {
    const { messages } = body;
    if (messages.at(-1)?.role !== "user") yield "The conversation must end with a user message.";
    for (const [index, { role, content }] of messages.entries()) {
      const at = `messages.${index}`;
      if (content.length === 0) yield `${at}: all messages must have non-empty content`;
      if (content.some(({ text }) => text === "")) yield `${at}: text content blocks must be non-empty`;
      // The model itself writes blank blocks between others, and those may go back.
      if (role === "user" ? content.some(isBlank) : content.every(isBlank))
        yield `${at}: text content blocks must contain non-whitespace text`;
      if (role === "assistant" && content.at(-1)?.type === "thinking")
        yield `${at}: The final block in an assistant message cannot be \`thinking\`.`;

      const results = content.filter(isResult);
      const leading = content.slice(0, results.length).map((block) => block.tool_use_id);
      const calls = callIds(messages[index - 1]);
      if (calls.some((id) => !leading.includes(id)))
        yield `${at}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after`;
      if (results.some((result) => !calls.includes(result.tool_use_id)))
        yield `${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks`;
      if (results.length > calls.length) yield `${at}: each tool_use must have a single result`;
    }
    const ids = messages.flatMap(callIds);
    if (new Set(ids).size < ids.length) yield "`tool_use` ids must be unique";
    yield* this.#thinkingObjections(body);
  }

  *#thinkingObjections(body) {
    const blocks = blocksOf(body.messages);
    for (const [index, block] of blocks.entries()) {
      if (!isThinking(block)) continue;
      const signed = this.#signed.get(block.signature);
      if (!signed || signed.thinking !== block.thinking) yield "Invalid `signature` in `thinking` block";
      if (!signed || !BINDS_THINKING.test(body.model)) continue;
      // Thinking may be removed from the start of the history, but not from between other thinking.
      const { prefix, previous = signed.previous } = bindingOf(body, blocks.slice(0, index));
      if (previous !== signed.previous || !isDeepStrictEqual(prefix, signed.prefix))
        yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    }

    // With a thinking budget, a turn that goes on after its tools must still begin with its thinking.
    const asked = body.messages.findLastIndex(({ role, content }) => role === "user" && !content.every(isResult));
    const opening = body.messages[asked + 1]?.content[0];
    if (body.thinking?.type === "enabled" && opening && !isThinking(opening))
      yield `Expected \`thinking\` or \`redacted_thinking\`, but found \`${opening.type}\`.`;
  }

  outline({ messages }) {
    return blocksOf(messages).map((block) => {
      if (isThinking(block)) return `reasoning: ${block.thinking}`;
      if (isResult(block)) return `result: ${block.content}`;
      if (block.type === "tool_use") return `call: ${block.name} ${JSON.stringify(block.input)}`;
      if (block.type === "text") return `${block.role}: ${block.text}`;
      const { url, media_type, data } = block.source;
      return `file: ${url ?? `data:${media_type};base64,${data}`}`;
    });
  }

  respond(body, send) {
    const before = blocksOf(body.messages);
    const written = [];
    const open = (block, start, delta, seal) => {
      const index = written.length;
      send("content_block_start", { index, content_block: { ...block, ...start } });
      return {
        write: (text) => send("content_block_delta", { index, delta: delta(text) }),
        close() {
          if (seal) send("content_block_delta", { index, delta: seal() });
          send("content_block_stop", { index });
          written.push({ role: "assistant", ...block });
        },
      };
    };

    const usage = { input_tokens: 11, cache_read_input_tokens: 100, output_tokens: 1 };
    const id = `msg_${crypto.randomUUID()}`;
    send("message_start", {
      message: { id, type: "message", role: "assistant", model: body.model, content: [], usage },
    });
    send("ping");
    return {
      text() {
        const block = { type: "text", text: "" };
        return open(block, {}, (text) => {
          block.text += text;
          return { type: "text_delta", text };
        });
      },
      reasoning: () => {
        const block = { type: "thinking", thinking: "", signature: crypto.randomUUID() };
        const delta = (thinking) => {
          block.thinking += thinking;
          return { type: "thinking_delta", thinking };
        };
        return open(block, { signature: "" }, delta, () => {
          this.#signed.set(block.signature, { ...block, ...bindingOf(body, [...before, ...written]) });
          return { type: "signature_delta", signature: block.signature };
        });
      },
      tool: (call) =>
        open({ type: "tool_use", ...call }, { input: {} }, (json) => ({
          type: "input_json_delta",
          partial_json: json,
        })),
      fail: () => send("error", this.error(529, "Overloaded")),
      finish() {
        const stop_reason = callIds({ content: written }).length > 0 ? "tool_use" : "end_turn";
        send("message_delta", { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: 7 } });
        send("message_stop");
      },
    };
  }
}
