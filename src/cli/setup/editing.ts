// The libraries add an item straight after the last one, which parts a comment from its line. So they do the reading,
// and the text is placed here.
import { isDeepStrictEqual } from "node:util";
import { parse as parseToml, patch } from "@decimalturn/toml-patch";
import { applyEdits, findNodeAtLocation, modify, type Node, parseTree, stripComments } from "jsonc-parser";
import { stringify } from "smol-toml";
import { Failure } from "../failure.ts";
import { parseConfig, shown } from "../project.ts";
import type { Edit } from "./requirements.ts";

/** Changes a file of TOML or JSON, and keeps its comments, layout and line endings. */
export function edit(path: string, original: string, edits: Edit[]): string {
  // What could not be decoded would be written back as something else.
  if (original.includes("\uFFFD")) throw new Failure("failed", `${shown(path)} is not UTF-8 text. Save it as UTF-8.`);
  const mark = original.startsWith("\uFEFF") ? "\uFEFF" : "";
  const ways = path.endsWith(".toml") ? [addToml, patchToml] : [editJson];
  const read = (text: string) => structuredClone(parseConfig(path, text));
  const once = (text: string, edit: Edit): string => {
    for (const way of ways) {
      try {
        // Read back as wrangler would, it must be the old settings and this edit, and nothing else.
        const edited = way(text, edit, text.includes("\r\n") ? "\r\n" : "\n");
        if (isDeepStrictEqual(read(edited), applied(read(text), edit))) return edited;
      } catch {} // that way does not suit this file
    }
    const message = `${edit.path.join(".")} cannot be added safely to ${shown(path)}, so nothing was changed. \`stint doctor\` says what to add by hand.`;
    throw new Failure("failed", message);
  };
  return mark + edits.reduce(once, original.slice(mark.length));
}

function applied<Settings>(settings: Settings, { path, value }: Edit): Settings {
  let parent = Object(settings);
  for (const key of path.slice(0, -1)) parent = parent[key] ??= {};
  parent[path.at(-1) as string] = structuredClone(value);
  return settings;
}

function nested(path: Edit["path"], value: unknown): unknown {
  return path.reduceRight((inner, key) => (typeof key === "number" ? [inner] : { [key]: inner }), value);
}

/** A table goes at the end, and a plain setting after `main`. */
function addToml(text: string, { path, value }: Edit, eol: string): string {
  const added = stringify(nested(path, value)).trim().replaceAll("\n", eol);
  if (added.startsWith("[")) return text + (text.endsWith("\n") ? "" : eol) + eol + added + eol;
  return text.replace(/^[ \t]*main\b.*/m, (line) => line + eol + added);
}

/** For a list or a table that is already there. */
function patchToml(text: string, edit: Edit): string {
  // A comma that ends an inline table is TOML 1.1, which not every tool reads.
  return patch(text, applied(parseToml(text), edit), { trailingComma: false });
}

function editJson(text: string, { path, value }: Edit, eol: string): string {
  const root = parseTree(text, [], { allowTrailingComma: true }) as Node;
  const depth = path.findIndex((_, index) => !findNodeAtLocation(root, path.slice(0, index + 1)));
  if (depth === -1) return applyEdits(text, modify(text, path, value, {}));

  const parent = findNodeAtLocation(root, path.slice(0, depth)) as Node;
  const last = parent.children?.at(-1);
  const close = parent.offset + parent.length - 1;
  const afterLast = last ? last.offset + last.length : parent.offset + 1;
  const end = text.slice(0, close).trimEnd().length;
  const hasComma = stripComments(text.slice(afterLast, close)).includes(",");

  const unit = text.match(/^[ \t]+(?=")/m)?.[0] ?? "  ";
  const margin = text.slice(end, close).match(/\n(.*)$/)?.[1];
  const key = parent.type === "object" ? `${JSON.stringify(path[depth])}: ` : "";
  const lines = (key + spell(nested(path.slice(depth + 1), value), unit, eol)).split(eol);
  const added =
    margin === undefined
      ? (last ? " " : "") + lines.map((line) => line.trim()).join(" ")
      : lines.map((line) => eol + margin + unit + line).join("");
  const [before, after] = hasComma ? ["", ","] : [last ? "," : "", ""];
  return text.slice(0, afterLast) + before + text.slice(afterLast, end) + added + after + text.slice(end);
}

/** An object takes one line, unless it holds others, or has a single field and so is likely to gain more. */
function spell(value: unknown, unit: string, eol: string): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item) => spell(item, unit, eol)).join(", ")}]`;
  const fields = Object.entries(value).map(([name, field]) => `${JSON.stringify(name)}: ${spell(field, unit, eol)}`);
  if (fields.length > 1 && !fields.join().includes("{")) return `{ ${fields.join(", ")} }`;
  return `{${eol}${fields.join(`,${eol}`).replace(/^(?=.)/gm, unit)}${eol}}`;
}
