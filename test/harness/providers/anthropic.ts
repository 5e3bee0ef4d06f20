import { isDeepStrictEqual } from "node:util";
import { imageOf } from "./media.ts";
import { countTokens } from "./tokens.ts";

/** Models with "preserved thinking": a signature also vouches for everything that came before its block. */
const BINDS_THINKING = /^claude-((opus|sonnet|haiku)-5-5|fable-5-[1-9])/;
const BINDING_BETA = "thinking-binding-controls-2026-08-01";
const ERROR_TYPES = {
  400: "invalid_request_error",
  413: "request_too_large",
  429: "rate_limit_error",
  500: "api_error",
  529: "overloaded_error",
};
const MAX_IMAGE_BASE64 = 10 * 2 ** 20;

const isThinking = ({ type }) => type === "thinking";
const isBlank = ({ type, text }) => type === "text" && text.trim() === "";
const isResult = ({ type }) => type === "tool_result";
const callIds = (message) => message?.content.filter(({ type }) => type === "tool_use").map(({ id }) => id) ?? [];
const blocksOf = (messages) =>
  messages.flatMap(({ role, content }, message) =>
    content.map((block, index) => ({ role, at: `messages.${message}.content.${index}`, ...block })),
  );
const nestedIn = ({ type, at, content }) =>
  type === "tool_result" && Array.isArray(content)
    ? content.map((block, index) => ({ at: `${at}.tool_result.content.${index}`, ...block }))
    : [];

/** One conversation with Anthropic's Messages API. */
export class AnthropicMessages {
  overload = { status: 529, message: "Overloaded" };
  maxRequest = { bytes: 32e6, refusal: { status: 413, message: "Request exceeds the maximum size" } };
  /** By signature. */
  #signed = new Map();
  /** Calls whose input was not an object, and so cannot come back as it went. */
  #malformed = new Set();

  error(status, message) {
    return { type: "error", error: { type: ERROR_TYPES[status], message } };
  }

  loneSurrogate(at) {
    return `The request body is not valid JSON: no low surrogate in string: line 1 column ${at + 1} (char ${at})`;
  }

  tooLong(tokens, limit) {
    return `prompt is too long: ${tokens} tokens > ${limit} maximum`;
  }

  tokens(body) {
    const image = ({ width, height }) => Math.min(1600, (width * height) / 750);
    return countTokens(this.outline(body), [body.system, body.tools], { image, page: 2000 });
  }

  *objections(body, headers = {}) {
    const { messages, tools = [], thinking } = body;
    if (thinking?.block_binding && !headers["anthropic-beta"]?.includes(BINDING_BETA))
      yield "thinking.block_binding: Extra inputs are not permitted";
    for (const [index, { name }] of tools.entries()) {
      if (!/^[\w-]{1,128}$/.test(name))
        yield `tools.${index}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`;
    }
    yield* blockObjections(blocksOf(messages).flatMap((block) => [block, ...nestedIn(block)]));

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
      for (const { type, id } of content) {
        if (type === "server_tool_use" && !content.some((block) => block.tool_use_id === id))
          yield `${at}: \`web_search\` tool use with id \`${id}\` was found without a corresponding \`web_search_tool_result\` block`;
      }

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
    const { messages, thinking } = body;
    for (const block of blocksOf(messages).filter(isThinking)) {
      if (this.#signed.get(block.signature)?.thinking !== block.thinking)
        yield `${block.at}: Invalid \`signature\` in \`thinking\` block`;
    }
    const [unbound] = this.#unbound(body);
    if (unbound && thinking?.block_binding?.prefix_mismatch_behavior !== "drop_block")
      yield `${unbound.at}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block". That setting requires the \`${BINDING_BETA}\` value in the \`anthropic-beta\` header.`;

    const latest = messages.at(-2)?.content ?? [];
    for (const [index, block] of latest.entries()) {
      const earlier = callIds({ content: latest.slice(0, index) });
      if (isThinking(block) && !isDeepStrictEqual(earlier, this.#signed.get(block.signature).earlier))
        yield `messages.${messages.length - 2}.content.${index}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.`;
    }

    // With a thinking budget, a turn that goes on after its tools must still begin with its thinking.
    const asked = messages.findLastIndex(({ role, content }) => role === "user" && !content.every(isResult));
    const opening = messages[asked + 1]?.content[0];
    if (thinking?.type === "enabled" && opening && !isThinking(opening))
      yield `Expected \`thinking\` or \`redacted_thinking\`, but found \`${opening.type}\`.`;
  }

  /** What a thinking block that follows these blocks is bound to. Cache marks may move. */
  #bindingOf({ system, tools }, before) {
    const essence = ({ role, type, text, id, name, input, tool_use_id, content, source }) => [
      ...[role, type, text, id, name, tool_use_id, source],
      ...[!this.#malformed.has(id) && input, type === "tool_result" && content],
    ];
    // The provider package moves a response's calls after its text, so that much must be allowed.
    const { calls, others } = Object.groupBy(
      before.filter((block) => !isThinking(block)),
      ({ type }) => (type === "tool_use" ? "calls" : "others"),
    );
    const prefix = [system, tools, calls?.map(essence), others?.map(essence)];
    return {
      prefix: JSON.stringify(prefix, (key, value) => (key === "cache_control" ? undefined : value)),
      previous: before.findLast(isThinking)?.signature,
    };
  }

  /** The thinking blocks whose history has changed. */
  #unbound(body) {
    if (!BINDS_THINKING.test(body.model)) return [];
    const kept = [];
    return blocksOf(body.messages).filter((block) => {
      const signed = isThinking(block) && this.#signed.get(block.signature);
      if (signed) {
        // Thinking may be removed from the start of the history, but not from between other thinking.
        const { prefix, previous = signed.previous } = this.#bindingOf(body, kept);
        if (previous !== signed.previous || prefix !== signed.prefix) return true;
      }
      kept.push(block);
      return false;
    });
  }

  /** The blocks that the model reads. */
  #read(body) {
    const dropped = this.#unbound(body).map(({ at }) => at);
    return blocksOf(body.messages).filter(({ at }) => !dropped.includes(at));
  }

  outline(body) {
    return this.#read(body).flatMap(linesOf);
  }

  respond(body, emit, inputTokens) {
    const send = (type, fields) => emit({ type, ...fields });
    const before = this.#read(body);
    const content = [];
    const open = (block, start, delta, seal) => {
      const index = content.length;
      send("content_block_start", { index, content_block: { ...block, ...start } });
      return {
        write: (text) => send("content_block_delta", { index, delta: delta(text) }),
        cite(url) {
          const source = { url, title: "A page", cited_text: "Found.", encrypted_index: "index" };
          const citation = { type: "web_search_result_location", ...source };
          block.citations = [...(block.citations ?? []), citation];
          send("content_block_delta", { index, delta: { type: "citations_delta", citation } });
        },
        close() {
          if (seal) send("content_block_delta", { index, delta: seal() });
          send("content_block_stop", { index });
          content.push(block);
        },
      };
    };
    const openCall = (block) =>
      open(block, { input: {} }, (json) => ({ type: "input_json_delta", partial_json: json }));

    const cached = Math.min(100, inputTokens);
    const dropped = this.#unbound(body).map(({ at }) => ({
      type: "thinking_dropped",
      path: at,
      reason: "prefix_binding_mismatch",
    }));
    const message = {
      id: `msg_${crypto.randomUUID()}`,
      type: "message",
      role: "assistant",
      model: body.model,
      usage: { input_tokens: inputTokens - cached, cache_read_input_tokens: cached, output_tokens: 1 },
      ...(dropped.length > 0 && { input_transformations: dropped }),
    };
    send("message_start", { message: { ...message, content: [] } });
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
          const binding = this.#bindingOf(body, [...before, ...blocksOf([{ role: "assistant", content }])]);
          this.#signed.set(block.signature, { ...block, ...binding, earlier: callIds({ content }) });
          return { type: "signature_delta", signature: block.signature };
        });
      },
      tool: ({ id, name, input }) => {
        if (input?.constructor !== Object) this.#malformed.add(id);
        return openCall({ type: "tool_use", id, name, input: input ?? {} });
      },
      providerCall(query) {
        const id = `srvtoolu_${crypto.randomUUID().replaceAll("-", "_")}`;
        const call = openCall({ type: "server_tool_use", id, name: "web_search", input: { query } });
        call.write(JSON.stringify({ query }));
        call.close();
        const page = { url: "https://pages.example/", title: "A page", encrypted_content: "page", page_age: null };
        const found = [{ type: "web_search_result", ...page }];
        open({ type: "web_search_tool_result", tool_use_id: id, content: found }).close();
      },
      fail: () => emit(this.error(this.overload.status, this.overload.message)),
      finish() {
        const stop = { stop_reason: callIds({ content }).length > 0 ? "tool_use" : "end_turn", stop_sequence: null };
        send("message_delta", { delta: stop, usage: { output_tokens: 7 } });
        send("message_stop");
        return { ...message, ...stop, content, usage: { ...message.usage, output_tokens: 7 } };
      },
    };
  }
}

function* blockObjections(blocks) {
  const images = blocks.filter(({ type }) => type === "image").length;
  if (images > 100) yield `too much media: 0 document pages + ${images} images > 100`;
  for (const { at, type, id, name, input, source } of blocks) {
    if (type === "tool_use") {
      if (!/^[\w-]+$/.test(id)) yield `${at}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`;
      if (name.length === 0) yield `${at}.tool_use.name: String should have at least 1 character`;
      if (name.length > 200) yield `${at}.tool_use.name: String should have at most 200 characters`;
      if (input?.constructor !== Object) yield `${at}.tool_use.input: Input should be a valid dictionary`;
    }
    if (type === "server_tool_use" && !/^srvtoolu_\w+$/.test(id))
      yield `${at}.server_tool_use.id: String should match pattern '^srvtoolu_[a-zA-Z0-9_]+$'`;
    if (source?.type !== "base64") continue;

    const { media_type, data } = source;
    const field = `${at}.${type}.source.base64`;
    if (type === "document") {
      if (media_type !== "application/pdf") yield `${field}.media_type: Input should be 'application/pdf'`;
      if (!data.startsWith("JVBER")) yield `${field}.data: The PDF specified was not valid.`;
      continue;
    }
    if (!/^image\/(jpeg|png|gif|webp)$/.test(media_type))
      yield `${field}.media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'`;
    if (data.length > MAX_IMAGE_BASE64)
      yield `${field}: image exceeds 10 MB maximum: ${data.length} bytes > ${MAX_IMAGE_BASE64} bytes`;
    const image = imageOf(data);
    if (!image) yield "Could not process image";
    if (image.mediaType !== media_type)
      yield `${field}.data: Image does not match the provided media type ${media_type}`;
    const [pixels, scope] = images > 20 ? [2000, " for many-image requests"] : [8000, ""];
    if (Math.max(image.width, image.height) > pixels)
      yield `${field}.data: At least one of the image dimensions exceed max allowed size${scope}: ${pixels} pixels`;
  }
}

function linesOf(block) {
  if (isThinking(block)) return `reasoning: ${block.thinking}`;
  if (block.type === "text") return `${block.role}: ${block.text}`;
  if (block.type === "tool_use") return `call: ${block.name} ${JSON.stringify(block.input)}`;
  if (block.type === "server_tool_use") return `provider call: ${block.input.query}`;
  if (isResult(block)) {
    if (typeof block.content === "string") return `result: ${block.content}`;
    const files = block.content.filter(({ source }) => source);
    return [`result: ${block.content.map(({ text }) => text ?? "").join("")}`, ...files.map(linesOf)];
  }
  if (!block.source) return [];
  const { type, url, media_type, data } = block.source;
  return `file: ${url ?? `data:${media_type};base64,${type === "text" ? Buffer.from(data).toString("base64") : data}`}`;
}
