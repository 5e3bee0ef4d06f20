import { createHash } from "node:crypto";

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

/** The same parts always give the same id, which is what makes a repeated request harmless. */
export function deriveId(prefix: string, ...parts: (string | number)[]): string {
  return `${prefix}_${digest(JSON.stringify(parts))}`;
}

export function randomId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().replaceAll("-", "")}`;
}
