import Mustache from "mustache";
import type { Json } from "../engine/json.ts";
import { quote, StintError } from "../engine/stint-error.ts";

const MAX_SECTION_DEPTH = 10;
const MAX_TEXT_CHARACTERS = 1_000_000;
/** Sections within sections multiply, and need not produce any text while they do. */
const MAX_RENDERED_PARTS = 1_000_000;
const NAME = /^(\.|[\p{L}\p{M}\p{N}_$-]+(\.[\p{L}\p{M}\p{N}_$-]+)*)$/u;

/** `path` is empty for `{{.}}`, a section's own item. */
export type Tag = { name: string; path: string[] } & (
  | { type: "value" }
  | { type: "section" | "inverted"; inside: Template }
);

export type Template = (string | Tag)[];

export function parseTemplate(content: string): Template {
  const refuse = (problem: string, at: number): never => {
    const line = content.slice(0, at).split("\n").length;
    throw new StintError("invalid_template", `The template is not valid on line ${line}. ${problem}`);
  };

  const read = (spans: Mustache.TemplateSpans, depth: number, hasItem: boolean): Template =>
    spans.flatMap(([type, name, at, , inside]): Template => {
      if (type === "text") return [name];
      if (type === "!" || type === "=") return [];
      if (type === ">") refuse("Partials are not supported. Pass that text as a variable.", at);
      if (!NAME.test(name)) refuse(`${quote(name)} is not a variable's name. Write one as {{name}}.`, at);
      if (name === "." && !hasItem) refuse("{{.}} is a section's item. Put it inside one, or name a variable.", at);
      const path = name === "." ? [] : name.split(".");
      if (type !== "#" && type !== "^") return [{ type: "value", name, path }];
      if (depth === MAX_SECTION_DEPTH) refuse(`Sections nest at most ${MAX_SECTION_DEPTH} deep. Flatten them.`, at);
      const parts = read(inside as Mustache.TemplateSpans, depth + 1, hasItem || type === "#");
      return [{ type: type === "#" ? "section" : "inverted", name, path, inside: parts }];
    });

  let spans: Mustache.TemplateSpans = [];
  try {
    // A writer of its own, because the shared one keeps every template that it has ever parsed.
    spans = new Mustache.Writer().parse(content);
  } catch (error) {
    const [, problem = "", at = 0] = /^(.*?)(?: at (\d+))?$/s.exec((error as Error).message) ?? [];
    refuse(`${problem.slice(0, 120)}. Close each {{ with }}, and each {{#name}} with {{/name}}.`, Number(at));
  }
  return read(spans, 0, false);
}

/**
 * Fills a template in. Mustache's own renderer would pass over a missing variable, call functions and read prototypes,
 * so this walks what it parsed. A value is never escaped, and never read as a template.
 */
export function render(template: Template, variables: Json, promptId: string): string {
  let text = "";
  let parts = 0;

  function write(template: Template, contexts: Json[]): void {
    count();
    for (const part of template) {
      if (typeof part === "string") text += part;
      else writeTag(part, lookUp(part.path, contexts), contexts);
      count();
    }
  }

  function writeTag(tag: Tag, value: Json | undefined, contexts: Json[]): void {
    if (tag.type === "value") {
      if (value === undefined) {
        const message = `The prompt ${quote(promptId)} needs the variable ${quote(tag.name)}. Pass it to resolve().`;
        throw new StintError("invalid_variables", message);
      }
      text += typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);
      return;
    }
    const items = Array.isArray(value) ? value : value ? [value] : [];
    if (tag.type === "section") for (const item of items) write(tag.inside, [item, ...contexts]);
    else if (items.length === 0) write(tag.inside, contexts);
  }

  function count(): void {
    if (++parts <= MAX_RENDERED_PARTS && text.length <= MAX_TEXT_CHARACTERS) return;
    const limit = parts > MAX_RENDERED_PARTS ? `${MAX_RENDERED_PARTS} parts` : `${MAX_TEXT_CHARACTERS} characters`;
    throw new StintError("too_large", `The prompt ${quote(promptId)} comes to over ${limit}. Pass it less.`);
  }

  write(template, [variables]);
  return text;
}

/** In the innermost context that has the path's first name. */
function lookUp(path: string[], contexts: Json[]): Json | undefined {
  const [first] = path;
  const context = contexts.find((each) => first === undefined || field(each, first) !== undefined);
  return path.reduce(field, context);
}

function field(value: Json | undefined, name: string): Json | undefined {
  return typeof value === "object" && value !== null && Object.hasOwn(value, name)
    ? Reflect.get(value, name)
    : undefined;
}
