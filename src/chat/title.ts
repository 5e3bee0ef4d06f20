import type { UIMessage } from "ai";
import { redactFully } from "../traces/privacy.ts";

const MAX_CHARACTERS = 80;

/** The title of a chat that was given none: how its first message starts. The trace store keeps it, so it is redacted. */
export function titleFrom(message: UIMessage | undefined): string | null {
  const texts = message?.parts.flatMap((part) => (part.type === "text" ? part.text : [])) ?? [];
  const files = message?.parts.flatMap((part) => (part.type === "file" ? (part.filename ?? []) : [])) ?? [];
  // Before it is cut, since a pattern does not match half of a card's number.
  const said = redactFully(texts.join(" ").trim() || files.join(", "), "content");
  const line = said.slice(0, 2000).replace(/[\s\p{Cc}]+/gu, " ");
  const characters = [...line.trim().toWellFormed()];
  if (characters.length <= MAX_CHARACTERS) return characters.join("") || null;
  const start = characters.slice(0, MAX_CHARACTERS).join("");
  return `${start.replace(/ \S{0,15}$/, "")}…`;
}
