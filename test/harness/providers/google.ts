import { imageOf } from "./media.ts";
import { countTokens } from "./tokens.ts";

const STATUSES = { 400: "INVALID_ARGUMENT", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 503: "UNAVAILABLE" };
/** The values that Google documents for a call that Gemini did not make. */
const UNCHECKED_SIGNATURES = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];
const MEDIA_TYPES = /^(image\/(png|jpeg|webp|gif|hei[cf])|application\/(pdf|json)|(text|audio|video)\/.+)$/;

const having = (key, content) => content?.parts.filter((part) => part[key]) ?? [];
const withNested = (part) => [part, ...(part.functionResponse?.parts ?? [])];

/** One conversation with Google's Gemini API. */
export class GeminiContents {
  overload = { status: 503, message: "The model is overloaded. Please try again later." };
  maxRequest = { bytes: 20 * 2 ** 20, refusal: "Request payload size exceeds the limit: 20971520 bytes." };
  #signatures = new Set(UNCHECKED_SIGNATURES);

  error(code, message) {
    return { error: { code, message, status: STATUSES[code] } };
  }

  loneSurrogate() {
    return "Invalid JSON payload received. Missing low surrogate.";
  }

  tooLong(tokens, limit) {
    return `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${limit}).`;
  }

  tokens(body) {
    return countTokens(this.outline(body), [body.systemInstruction, body.tools], { image: () => 1120, page: 560 });
  }

  *objections({ model, contents, tools = [] }) {
    const at = "* GenerateContentRequest";
    if (contents.length === 0) yield `${at}.contents: contents is not specified`;
    for (const [index, { name }] of tools.flatMap((tool) => tool.functionDeclarations ?? []).entries()) {
      if (!/^[a-zA-Z_][\w.:-]{0,127}$/.test(name))
        yield `${at}.tools[0].function_declarations[${index}].name: Invalid function name. Must start with a letter or an underscore.`;
    }

    // Only the calls since the person last spoke must be signed, and only the first of each step.
    const asked = contents.findLastIndex((each) => each.role === "user" && !having("functionResponse", each).length);
    for (const [index, content] of contents.entries()) {
      if (content.parts.length === 0) yield `${at}.contents[${index}].parts: contents.parts must not be empty.`;
      const [calls, results] = [having("functionCall", content), having("functionResponse", content)];
      const [before, after] = [contents[index - 1], contents[index + 1]];
      if (calls.length > 0 && before?.role !== "user")
        yield "Please ensure that function call turn comes immediately after a user turn or after a function response turn.";
      if (results.length > 0 && having("functionCall", before).length === 0)
        yield "Please ensure that function response turn comes immediately after a function call turn.";
      if (calls.length > 0 && having("functionResponse", after).length !== calls.length)
        yield "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.";
      if (results.some(({ functionResponse }) => !functionResponse.name))
        yield `${at}.contents[${index}].parts[0].function_response.name: Name cannot be empty.`;
      if (index > asked && calls[0] && !calls[0].thoughtSignature && !/^gemini-[12]/.test(model))
        yield `Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly, and missing thought_signature may lead to degraded model performance. Additional data, function call \`default_api:${calls[0].functionCall.name}\` , position ${index + 1}.`;

      for (const { thoughtSignature, functionCall, inlineData } of content.parts.flatMap(withNested)) {
        if (thoughtSignature && !this.#signatures.has(thoughtSignature)) yield "Corrupted thought signature.";
        if (functionCall?.args !== undefined && functionCall.args?.constructor !== Object)
          yield `Invalid value at 'contents[${index}].parts[0].function_call.args' (type.googleapis.com/google.protobuf.Struct)`;
        if (!inlineData) continue;
        if (!MEDIA_TYPES.test(inlineData.mimeType)) yield `Unsupported MIME type: ${inlineData.mimeType}`;
        if (/^image\/(?!hei)/.test(inlineData.mimeType) && !imageOf(inlineData.data))
          yield "Unable to process input image. Please retry or report in https://developers.generativeai.google/guide/troubleshooting";
      }
    }
  }

  outline({ contents }) {
    return contents.flatMap(({ role, parts }) =>
      parts.flatMap(withNested).flatMap((part) => {
        const { functionCall, functionResponse, inlineData, fileData } = part;
        if (functionCall) return `call: ${functionCall.name} ${JSON.stringify(functionCall.args)}`;
        if (functionResponse) {
          const result = functionResponse.response.content ?? functionResponse.response.error;
          return `result: ${typeof result === "string" ? result : JSON.stringify(result)}`;
        }
        if (inlineData) return `file: data:${inlineData.mimeType};base64,${inlineData.data}`;
        if (fileData) return `file: ${fileData.fileUri}`;
        if (part.executableCode) return `provider call: ${part.executableCode.code}`;
        if (part.thought) return `reasoning: ${part.text}`;
        return part.text ? `${role === "model" ? "assistant" : role}: ${part.text}` : [];
      }),
    );
  }

  respond({ model }, send, inputTokens) {
    const [parts, groundingChunks] = [[], []];
    const responseId = crypto.randomUUID();
    const response = (parts, more) => ({
      candidates: [{ content: { role: "model", parts }, index: 0, ...more }],
      modelVersion: model,
      responseId,
    });
    const add = (part) => {
      const last = parts.at(-1);
      // A whole response has each run of text as one part.
      if (part.text && last?.text && part.thought === last.thought) last.text += part.text;
      else parts.push({ ...part });
      send(response([part]));
    };
    const signature = () => {
      const thoughtSignature = crypto.randomUUID();
      this.#signatures.add(thoughtSignature);
      return { thoughtSignature };
    };
    const called = () => parts.some((part) => part.functionCall);

    return {
      text: () => ({
        write: (text) => add({ text }),
        cite: (uri) => groundingChunks.push({ web: { uri, title: "A page" } }),
        close() {},
      }),
      reasoning: () => ({ write: (text) => add({ text, thought: true }), close() {} }),
      tool: ({ id, name, input }) => ({
        write() {},
        close: () => add({ functionCall: { id, name, args: input }, ...(!called() && signature()) }),
      }),
      providerCall(code) {
        add({ executableCode: { language: "PYTHON", code } });
        add({ codeExecutionResult: { outcome: "OUTCOME_OK", output: "Found." } });
      },
      drawing: (data) => add({ inlineData: { mimeType: "image/png", data }, ...signature() }),
      fail: () => send(this.error(this.overload.status, this.overload.message)),
      finish() {
        // Without a call, the signature comes last: in a stream, on a part with no text.
        const seal = called() || parts.length === 0 ? {} : signature();
        const end = { finishReason: "STOP", ...(groundingChunks[0] && { groundingMetadata: { groundingChunks } }) };
        const usageMetadata = {
          promptTokenCount: inputTokens,
          cachedContentTokenCount: Math.min(100, inputTokens),
          candidatesTokenCount: 4,
          thoughtsTokenCount: 3,
        };
        send({ ...response([{ text: "", ...seal }], end), usageMetadata });
        Object.assign(parts.at(-1) ?? {}, seal);
        return { ...response(parts, end), usageMetadata };
      },
    };
  }
}
