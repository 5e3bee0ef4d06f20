import { digest } from "../engine/ids.ts";
import type { TraceContext } from "../platform/context.ts";

/** What differs between two failures of one kind. */
const VARYING = [
  /\b[a-z][a-z\d+.-]{1,15}:\/\/[^\s"')]+/gi, // URLs
  /(?<!\w)"[^"\n]*"|(?<!\w)'[^'\n]*'|`[^`\n]*`/g, // quotations
  /[\w.+-]{1,64}@[\w.-]+/g, // email addresses
  /\b[a-f]{8,}\b/gi, // hexadecimal that happens to have no digit
  /\d{4}-\d\d-\d\dT[\d:.]+Z?/g, // times
];

/** Stacks are left out: bundling renames and moves their frames with every deploy. */
export function fingerprintOf(
  { task, agent }: TraceContext,
  { name, message }: { name: string; message: string | null },
): string {
  const [line = ""] = (message ?? "").trim().split("\n", 1);
  const shape = VARYING.reduce((text, pattern) => text.replace(pattern, "0"), line)
    // Numbers and ids: any word with a digit in it.
    .replace(/[\w-]+(?:[.,]\d+)*/g, (word) => (/\d/.test(word) ? "0" : word))
    .slice(0, 300);
  return digest(JSON.stringify([task ?? `agent ${agent}`, name, shape])).slice(0, 16);
}
