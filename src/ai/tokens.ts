import { Buffer } from "node:buffer";

/** About what a provider counts for a picture. */
export const FILE_TOKENS = 1500;

/** An estimate. Four Latin letters make a token, but a single Chinese or Thai character does too. */
export function tokensIn(text: string): number {
  return text.length / 4 + (Buffer.byteLength(text) - text.length) * 0.375;
}

/** How many of a text's characters make about this many tokens. */
export function charactersFor(tokens: number, text: string): number {
  return Math.floor((text.length * tokens) / Math.max(tokensIn(text), 1));
}
