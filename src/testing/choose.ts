import { quote, StintError } from "../engine/stint-error.ts";
import type { Auth } from "../platform/context.ts";

export interface AnswerOptions {
  reason?: string;
  /** Who answers. Their right to is checked, as it is in production. */
  as?: "operator" | Partial<Auth>;
}

/** The one thing that a test means to answer: by its name or id, or because there is no other. */
export function choose<T extends { id: string; toolName: string }>(what: string, open: T[], which?: string): T {
  const matches = open.filter(({ id, toolName }) => which === undefined || which === id || which === toolName);
  if (matches.length === 1) return matches[0] as T;
  const listed = open.map(({ id, toolName }) => (id === toolName ? id : `${toolName} (${id})`)).join(", ");
  const named = which === undefined ? "" : ` for ${quote(which)}`;
  throw new StintError(
    "invalid_call",
    open.length === 0
      ? `No ${what} is pending. Check that the work got that far: it may have failed, or be waiting for advance().`
      : `${matches.length === 0 ? "No" : "More than one"} ${what} is pending${named}. Name one of: ${listed}.`,
  );
}
