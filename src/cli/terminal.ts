// Everything that the command prints goes through here, and only `paint` can put an escape sequence into it.
import { styleText } from "node:util";

type Style = Extract<Parameters<typeof styleText>[0], string>;
export type Piece = string | { style: Style; text: string };

export const paint = (style: Style, text: string): Piece => ({ style, text });
export const textOf = (piece: Piece) => (typeof piece === "string" ? piece : piece.text);

/** Controls, but for tabs and newlines, and the marks that reorder what is around them. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u2028-\u202e\u2066-\u2069]/gu;

/** Spells them as JSON would, so they can be seen, and JSON that holds them keeps its meaning. */
function defuse(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function oneLine(piece: Piece): Piece {
  const text = textOf(piece).replace(/[\t\r\n]+/g, " ");
  return typeof piece === "string" ? text : { ...piece, text };
}

let hasStatus = false;

class Output {
  constructor(private readonly stream: NodeJS.WriteStream) {}

  get isTerminal(): boolean {
    return this.stream.isTTY === true;
  }

  get width(): number {
    return this.stream.columns || 80;
  }

  render(piece: Piece): string {
    if (typeof piece === "string") return defuse(piece);
    return styleText(piece.style, defuse(piece.text), { stream: this.stream });
  }

  write(...pieces: Piece[]): void {
    this.writeRendered(pieces.map((piece) => this.render(piece)).join(""));
  }

  writeRendered(text: string): void {
    status();
    this.stream.write(text);
  }

  line(...pieces: Piece[]): void {
    this.write(...pieces, "\n");
  }

  json(value: unknown, { compact = false } = {}): void {
    this.line(JSON.stringify(value ?? null, null, compact ? 0 : 2));
  }
}

/** For results. */
export const stdout = new Output(process.stdout);
/** For progress, hints and errors. */
export const stderr = new Output(process.stderr);

export function hint(text: string): void {
  stderr.line(paint("dim", text));
}

/** A line that the next output replaces. Only a terminal shows it. */
export function status(text = ""): void {
  if (!stderr.isTerminal || (!text && !hasStatus)) return;
  process.stderr.write(`\r\x1b[K${defuse(text).slice(0, stderr.width - 1)}`);
  hasStatus = text !== "";
}
