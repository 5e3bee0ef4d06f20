import { imageOf, parseDataUrl } from "./media.ts";

/** Tokens for each UTF-16 unit, roughly as the providers' tokenizers have it. English is a quarter. */
const RATES = [
  [/[\u2e80-\udfff\uf900-\uffef]/g, 1], // Chinese, Japanese, Korean and emoji
  [/[\u0900-\u1dff]/g, 0.7], // Indic scripts, Thai and their neighbours
  [/[\u0080-\u08ff\u1e00-\u2e7f]/g, 0.45], // accents, Greek, Cyrillic, Hebrew, Arabic and symbols
];

function textTokens(text) {
  let tokens = text.length / 4;
  for (const [script, rate] of RATES) tokens += (text.length - text.replace(script, "").length) * (rate - 0.25);
  // Base64 has no words to merge.
  for (const [run] of text.matchAll(/[A-Za-z0-9+/]{64}/g)) if (/[a-z]/.test(run) && /[A-Z]/.test(run)) tokens += 28;
  return tokens;
}

function fileTokens(url, rates) {
  const { mediaType = "image/*", data = "" } = parseDataUrl(url) ?? {};
  if (mediaType.startsWith("image/")) return rates.image(imageOf(data) ?? { width: 1024, height: 1024 });
  const bytes = Buffer.from(data, "base64");
  if (mediaType.startsWith("text/")) return textTokens(bytes.toString());
  if (mediaType === "application/pdf")
    return rates.page * (bytes.toString("latin1").match(/\/Type\s*\/Page\b/g)?.length ?? 1);
  return bytes.length / 500; // sound, at 32 tokens a second
}

/** The size of a request: the lines of its outline, and its instructions and tools. */
export function countTokens(lines, preamble, rates) {
  const sizes = [JSON.stringify(preamble), ...lines].map((line) =>
    line.startsWith("file: ") ? fileTokens(line.slice("file: ".length), rates) : textTokens(line),
  );
  return Math.ceil(sizes.reduce((sum, size) => sum + size));
}
