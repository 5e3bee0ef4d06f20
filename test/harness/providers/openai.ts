import { imageOf, parseDataUrl } from "./media.ts";
import { countTokens } from "./tokens.ts";

const ERROR_CODES = { 429: "rate_limit_exceeded", 503: "server_is_overloaded" };
const IMAGE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const FILE_TYPES = /^(text\/|application\/(pdf|json|msword|rtf|vnd\.))/;

/** One conversation with OpenAI's Responses API. */
export class OpenAIResponses {
  overload = { status: 503, message: "Our servers are currently overloaded." };
  maxRequest = { bytes: 50e6, refusal: { status: 413, message: "Request Entity Too Large" } };
  /** By id: each finished output item, with its neighbours in its response. */
  #issued = new Map();
  #zeroRetention;

  constructor(zeroRetention) {
    this.#zeroRetention = zeroRetention;
  }

  /** As happens after 30 days. Encrypted reasoning still works. */
  forget() {
    for (const issued of this.#issued.values()) issued.stored = false;
  }

  error(status, message, { param = null, code = ERROR_CODES[status] ?? null } = {}) {
    const type = status < 429 ? "invalid_request_error" : "server_error";
    return { error: { message, type, param, code } };
  }

  loneSurrogate() {
    const message = "Invalid body: failed to parse JSON value. Please check the value to ensure it is valid JSON.";
    return { message, code: "invalid_json" };
  }

  tooLong() {
    const message = "Your input exceeds the context window of this model. Please adjust your input and try again.";
    return { message, param: "input", code: "context_length_exceeded" };
  }

  tokens(body) {
    const image = ({ width, height }) => Math.min(1536, Math.ceil(width / 32) * Math.ceil(height / 32));
    return countTokens(this.outline(body), [body.instructions, body.tools], { image, page: 1500 });
  }

  #notFound(id, store) {
    const reason = this.#zeroRetention
      ? " Items are not persisted for Zero Data Retention organizations. Remove this item from your input and try again."
      : " Items are not persisted when `store` is set to false. Try again with `store` set to true, or remove this item from your input.";
    const message = `Item with id '${id}' not found.${store && !this.#zeroRetention ? "" : reason}`;
    return { status: 404, message, param: "input" };
  }

  #resolve(input) {
    return input.map((item) => (item.type === "item_reference" ? (this.#issued.get(item.id)?.item ?? item) : item));
  }

  *objections({ input, tools = [], store = true }) {
    for (const [index, tool] of tools.entries()) yield* fieldObjections(tool, `tools[${index}]`);
    for (const [index, item] of input.entries()) yield* fieldObjections(item, `input[${index}]`);
    if (input.length === 0) yield "One of 'input' or 'previous_response_id' must be provided.";
    for (const { type, id, encrypted_content } of input) {
      const issued = this.#issued.get(id);
      if (encrypted_content && encrypted_content !== issued?.item.encrypted_content)
        yield {
          message: `The encrypted content for item ${id} could not be verified.`,
          code: "invalid_encrypted_content",
        };
      const lookedUp = type === "item_reference" || (type === "reasoning" && !encrypted_content);
      if (lookedUp && !(store && issued?.stored)) yield this.#notFound(id, store);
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
      if (item.type === "web_search_call") return `provider call: ${item.action?.query}`;
      if (item.type === "image_generation_call") return `file: data:image/png;base64,${item.result}`;
      const parts = partsOf(item);
      const file = (part) => `file: ${part.image_url ?? part.file_data ?? part.file_url}`;
      if (item.type !== "function_call_output")
        return parts.map((part) => ("text" in part ? `${item.role}: ${part.text}` : file(part)));
      const files = parts.filter((part) => !("text" in part));
      return [`result: ${parts.map(({ text }) => text ?? "").join("")}`, ...files.map(file)];
    });
  }

  respond({ model, store = true, include = [] }, emit, inputTokens) {
    let sequence = 0;
    const send = (type, fields) => emit({ type, sequence_number: sequence++, ...fields });
    const output = [];
    const open = (prefix, fields, write, final) => {
      const item = { id: `${prefix}_${crypto.randomUUID()}`, status: "in_progress", ...fields };
      const at = { output_index: output.length, item_id: item.id };
      send("response.output_item.added", { output_index: at.output_index, item });
      return {
        write: (delta) => write(item, (type, more) => send(`response.${type}`, { ...at, ...more }), delta),
        cite(url) {
          const annotation = { type: "url_citation", url, title: "A page", start_index: 0, end_index: 1 };
          item.content[0].annotations.push(annotation);
          send("response.output_text.annotation.added", { ...at, content_index: 0, annotation });
        },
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
      providerCall: (query) => open("ws", { type: "web_search_call", action: { type: "search", query } }).close(),
      drawing: (result) => open("ig", { type: "image_generation_call", result }).close(),
      fail: () => send("error", this.error(this.overload.status, this.overload.message)),
      finish: () => {
        for (const { id } of output) this.#issued.get(id).stored = store && !this.#zeroRetention;
        const usage = {
          input_tokens: inputTokens,
          input_tokens_details: { cached_tokens: Math.min(100, inputTokens) },
          output_tokens: 7,
          output_tokens_details: { reasoning_tokens: 3 },
        };
        const completed = { ...response, status: "completed", output, usage };
        send("response.completed", { response: completed });
        return completed;
      },
    };
  }
}

/** The content of a message, or of a tool's result. */
function partsOf({ content, output }) {
  const parts = content ?? output ?? [];
  return typeof parts === "string" ? [{ text: parts }] : parts;
}

function* fieldObjections(item, at) {
  const invalid = (field, code, why) => ({
    message: `Invalid '${at}.${field}': ${why}`,
    param: `${at}.${field}`,
    code,
  });
  if (item.name !== undefined && !/^[\w-]+$/.test(item.name)) {
    const why = "string does not match pattern. Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'.";
    yield invalid("name", "invalid_value", why);
  }
  for (const [field, max] of Object.entries({ name: 128, call_id: 64, output: 10_485_760 })) {
    if (!(item[field]?.length > max)) continue;
    const why = `string too long. Expected a string with maximum length ${max}, but got a string with length ${item[field].length} instead.`;
    yield invalid(field, "string_above_max_length", why);
  }

  for (const [index, part] of partsOf(item).entries()) {
    const [image, file] = [parseDataUrl(part.image_url), parseDataUrl(part.file_data)];
    if (file && !FILE_TYPES.test(file.mediaType)) {
      const why = `Expected a base64-encoded data URL with a valid file MIME type, but got unsupported MIME type '${file.mediaType}'.`;
      yield invalid(`content[${index}].file_data`, "invalid_value", why);
    }
    if (image && !imageOf(image.data)) {
      const message = `The image data you provided does not represent a valid image. Please check your input and try again with one of the supported image formats: ['${IMAGE_TYPES.join("', '")}'].`;
      yield { message, param: "input", code: "invalid_value" };
    }
    if (image?.data.length * 0.75 > 20 * 2 ** 20) {
      const message = "You uploaded an unsupported image. Please make sure your image is below 20 MB in size.";
      yield { message, code: "image_parse_error" };
    }
  }
}

/** Whether an input item is this output item: by its id, or written out without one. */
function standsFor(given, issued) {
  if (!given || !issued) return false;
  if (given.id) return given.id === issued.id;
  return issued.type === "message" ? given.role === "assistant" : given.call_id === issued.call_id;
}

function writeText(item, send, delta) {
  item.content[0] ??= { type: "output_text", text: "", annotations: [] };
  item.content[0].text += delta;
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
