import type { StandardSchemaV1 } from "@standard-schema/spec";
import * as z from "zod";
import { cut } from "../engine/json.ts";
import { quote, StintError } from "../engine/stint-error.ts";

/** The stock chat transports send the whole history, attachments included, with every message. */
export const MAX_REQUEST_BYTES = 24 * 1024 * 1024;
const MAX_NESTING = 100;

export function requestTooLarge(): StintError {
  return new StintError(
    "too_large",
    "The request is over the limit of 24 MiB. Send less: upload files elsewhere and pass their URLs, and in a chat send only the newest messages, as the server keeps the history.",
  );
}

/** Refuses JSON that is nested deeply enough to overflow the stack of whatever walks it. */
export function checkNesting(json: string): void {
  let depth = 0;
  for (let index = 0, inString = false; index < json.length; index++) {
    const character = json[index];
    if (character === '"') inString = !inString;
    else if (inString) index += character === "\\" ? 1 : 0;
    else if (character === "]" || character === "}") depth--;
    else if ((character === "[" || character === "{") && ++depth > MAX_NESTING) {
      throw new StintError("too_large", `The JSON is nested over ${MAX_NESTING} levels deep. Flatten it.`);
    }
  }
}

export function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const problem = (error as Error).message.slice(0, 200);
    throw new StintError(
      "invalid_json",
      `${what} is not valid JSON (${problem}). Check its quotes, commas and brackets.`,
    );
  }
}

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined;
}

/** The first few problems that a schema found, as `path: message`. */
export function describeIssues(issues: readonly Issue[]): string {
  const lines = issues.slice(0, 5).map(({ message, path = [] }) => {
    const where = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
    return cut(where ? `${where}: ${message}` : message, 300);
  });
  return lines.join("; ") + (issues.length > 5 ? `; and ${issues.length - 5} more` : "");
}

function invalidRequest(issues: readonly Issue[]): StintError {
  return new StintError("invalid_request", `The request is not valid. Fix ${describeIssues(issues)}`);
}

/** For input that did not come through a route, which would have checked it. */
export function checkInput<Output>(schema: z.ZodType<Output>, input: unknown): Output {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw invalidRequest(result.error.issues);
}

/** For what the app's own code defines. */
export function checkSettings<Output>(what: string, schema: z.ZodType<Output>, given: unknown): Output {
  // Each is checked once, as the isolate starts, so compiling a parser for it would only delay that.
  const { data, error } = schema.safeParse(given, { jitless: true });
  if (error) throw new StintError("invalid_definition", `${what} is not valid. Fix ${describeIssues(error.issues)}`);
  return data;
}

export function checkSchema(what: string, schema: StandardSchemaV1 | undefined): void {
  if (!schema || typeof schema["~standard"]?.validate === "function") return;
  throw new StintError("invalid_definition", `${what} is not a Standard Schema. Use one from zod, valibot or arktype.`);
}

/** An option that is misspelt, or that Stint does not have, must not be quietly ignored. */
export function checkOptions(what: string, options: object, known: string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new StintError("invalid_definition", `${what} has no option ${quote(unknown)}. It takes: ${known.join(", ")}.`);
}

/** An id that can stand in a URL. */
export const ID = /^\w[\w.:-]{0,127}$/;

/** What agents and tasks have in common: an id and a function. */
export function checkDefinition(what: string, definition: { id: unknown; run: unknown }, others: string[]): void {
  const { id, run } = definition;
  if (typeof id !== "string" || !ID.test(id)) {
    const message = `${quote(String(id))} is not a valid ${what} id. Use 1 to 128 letters, digits and _ . : -, such as "send-email".`;
    throw new StintError("invalid_definition", message);
  }
  if (typeof run !== "function") {
    throw new StintError("invalid_definition", `The ${what} ${quote(id)} has no run function. Add one.`);
  }
  checkOptions(`The ${what} ${quote(id)}`, definition, ["id", "run", ...others]);
}

/** Which of `known` was meant, whatever its case, spaces, hyphens and underscores. */
export function spelledAs<Name extends string>(
  given: string,
  known: readonly Name[],
  aliases: Record<string, Name> = {},
): Name | undefined {
  const bare = (text: string) => text.toLowerCase().replace(/[\s_-]/g, "");
  return (
    known.find((name) => bare(name) === bare(given)) ??
    Object.entries(aliases).find(([alias]) => alias === bare(given))?.[1]
  );
}

/** A name or an id as someone types it. Spaces around it change nothing. */
export const trimmed = (max: number) => z.string().trim().min(1).max(max);

/** For a field that may be emptied: null, and text with nothing in it, both give null. */
export function clearable<Schema extends z.ZodType>(schema: Schema) {
  return z.preprocess((given) => (typeof given === "string" && given.trim() === "" ? null : given), schema.nullable());
}

/** An enum that forgives spelling. */
export function word<const Name extends string>(
  known: readonly [Name, ...Name[]],
  aliases?: Record<string, NoInfer<Name>>,
) {
  return z.preprocess(
    (given) => (typeof given === "string" && given.length < 100 && spelledAs(given, known, aliases)) || given,
    z.enum(known),
  );
}
