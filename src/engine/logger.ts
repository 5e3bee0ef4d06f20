import { asError } from "./errors.ts";
import { preview, previewError, redaction } from "./json.ts";
import { currentScope, inScope } from "./scope.ts";
import { StintError } from "./stint-error.ts";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
const MAX_SPAN_NAME = 256;

type Fields = Record<string, unknown>;

/** What `logger.trace` hands to its function. */
export interface LoggedSpan {
  setAttribute(name: string, value: unknown): void;
  setAttributes(attributes: Fields): void;
}

function asText(value: unknown, budget?: number): string {
  const json = preview(value, "message", budget);
  return typeof json === "string" ? json : JSON.stringify(json);
}

function forConsole(value: unknown, field: string) {
  return redaction.apply(preview(value, field), field);
}

function at(level: (typeof LOG_LEVELS)[number]) {
  return (message: string, fields?: Fields | Error): void => {
    const scope = currentScope();
    if (!scope) console[level](forConsole(message, "message"), ...(fields ? [forConsole(fields, "fields")] : []));
    else if (Object(message) !== message)
      scope.caller.emitter.log(scope, asText(message), { level, fields: preview(fields, "fields") });
    else {
      // As in `logger.error(error)`. It is content, so it goes where the app's privacy settings reach it.
      const given = fields === undefined ? preview(message) : [preview(message), preview(fields)];
      scope.caller.emitter.log(scope, "[not text]", { level, fields: given });
    }
  };
}

async function trace<T>(
  name: string,
  body: (span: LoggedSpan) => T | Promise<T>,
  { attributes }: { attributes?: Fields } = {},
): Promise<T> {
  if (typeof body !== "function") {
    throw new StintError(
      "invalid_call",
      'logger.trace() takes a name and a function: logger.trace("rank", () => rank()).',
    );
  }
  let fields = attributes;
  const setAttributes = (more: Fields) => {
    fields = { ...fields, ...more };
  };
  const run = () => body({ setAttributes, setAttribute: (field, value) => setAttributes({ [field]: value }) });
  const scope = currentScope();
  if (!scope) return run();

  const span = scope.caller.emitter.span(scope, "span", asText(name, MAX_SPAN_NAME), {
    fields: preview(fields, "fields"),
  });
  try {
    const result = await inScope({ ...scope, within: span.id }, run);
    span.end("ok", { fields: preview(fields, "fields") });
    return result;
  } catch (error) {
    span.end("error", { fields: preview(fields, "fields"), error: previewError(asError(error)) });
    throw error;
  }
}

/** In a run or turn, a line goes to its trace, once, however often the code is replayed. Elsewhere, to the console. */
export const logger = {
  debug: at("debug"),
  log: at("info"),
  info: at("info"),
  warn: at("warn"),
  error: at("error"),
  /** Times a function as a span. The logs, steps and model calls inside it are shown beneath it. */
  trace,
};
