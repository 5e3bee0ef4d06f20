import { hash } from "node:crypto";
import { toJson } from "./json.ts";

export function digest(text: string): string {
  return hash("sha256", text, "hex").slice(0, 32);
}

/** The same for values whose JSON is the same, whatever the order of their fields. */
export function digestOfValue(value: unknown): string {
  const sorted = (_: string, part: unknown) =>
    typeof part === "object" && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part;
  return digest(JSON.stringify(toJson(value), sorted));
}

/** The same parts always give the same id, which is what makes a repeated request harmless. */
export function deriveId(prefix: string, ...parts: (string | number)[]): string {
  return `${prefix}_${digest(JSON.stringify(parts))}`;
}

export function randomId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().replaceAll("-", "")}`;
}
