import Table from "cli-table3";
import { Option } from "commander";
import { flags } from "./flags.ts";
import { shorten } from "./format.ts";
import { wholeNumber } from "./input.ts";
import { hint, oneLine, type Piece, paint, stdout, textOf } from "./terminal.ts";

export type Cell = Piece | number | null | undefined;
/** By heading. */
export type Row = Record<string, Cell>;

const GAP = 2;
const NARROWEST = 10;
/** Every list allows this many. */
const MAX_PAGE = 50;
const BORDERS = ["top", "bottom", "left", "right", "mid", "middle", "mid-mid", "left-mid", "right-mid"]
  .concat(["top", "bottom"].flatMap((edge) => [`${edge}-left`, `${edge}-mid`, `${edge}-right`]))
  .map((name) => [name, ""]);

/** The lists that stopped at their limit. */
const cutShort = new WeakSet<unknown[]>();

const pieceOf = (cell: Cell): Piece => (typeof cell === "number" ? String(cell) : (cell ?? ""));

/** With --json, the value. Otherwise, what `describe` prints. */
export async function show<T>(value: T | Promise<T>, describe: (value: T) => unknown): Promise<void> {
  const result = await value;
  if (flags.json) stdout.json(result);
  else await describe(result);
  if (Array.isArray(result) && cutShort.has(result))
    hint(`There are more than these ${result.length}. Raise --limit to see them.`);
}

/** Names and values, one beneath another. Those with no value are left out. */
export function fields(row: Row): void {
  const given = Object.entries(row).filter(([, cell]) => textOf(pieceOf(cell)) !== "");
  const width = Math.max(...given.map(([name]) => name.length)) + GAP;
  for (const [name, cell] of given) {
    const value = typeof cell === "string" ? cell.replaceAll("\n", `\n${" ".repeat(width)}`) : pieceOf(cell);
    stdout.line(paint("dim", name.padEnd(width)), value);
  }
}

/** In a terminal, columns that fit it. In a pipe, whole values between tabs. */
export function table(rows: Row[]): void {
  const headings = Object.keys(rows[0] ?? {});
  const lines = [headings.map((heading) => paint("dim", heading)), ...rows.map((row) => Object.values(row))].map(
    (cells) => cells.map((cell) => oneLine(pieceOf(cell))),
  );
  if (!stdout.isTerminal) {
    for (const cells of lines) stdout.line(cells.map(textOf).join("\t"));
    return;
  }
  const layout = new Table({
    chars: Object.fromEntries(BORDERS),
    style: { border: [], "padding-left": 0, "padding-right": GAP },
    colWidths: widthsOf(headings, lines),
  });
  const cut = (piece: Piece) => (typeof piece === "string" ? shorten(piece, stdout.width) : piece);
  for (const cells of lines) layout.push(cells.map((piece) => stdout.render(cut(piece))));
  stdout.writeRendered(`${layout.toString().replace(/ +$/gm, "")}\n`);
}

/** Narrows the widest columns, but never one of ids, which are there to be copied. Null leaves a column as it is. */
function widthsOf(headings: string[], lines: Piece[][]): (number | null)[] {
  const natural = headings.map((_, column) =>
    lines.reduce((widest, cells) => Math.max(widest, textOf(cells[column] ?? "").length), 0),
  );
  const capped = (cap: number) =>
    natural.map((width, column) =>
      /^(ID|id|runId|chatId)$/.test(String(headings[column])) ? width : Math.min(width, cap),
    );
  let cap = stdout.width;
  while (cap > NARROWEST && capped(cap).reduce((sum, width) => sum + width + GAP, -GAP) > stdout.width) cap--;
  return capped(cap).map((width, column) => (width === natural[column] ? null : width + GAP));
}

export const limitOption = (limit = 20) =>
  new Option("-n, --limit <count>", "how many to list").argParser(wholeNumber).default(limit);

/** Reads as many pages as it takes. */
export async function take<T>(limit: number, read: (page: { limit: number }) => AsyncIterable<T>): Promise<T[]> {
  const items: T[] = [];
  for await (const item of read({ limit: Math.min(limit + 1, MAX_PAGE) })) {
    if (items.length === limit) {
      cutShort.add(items);
      break;
    }
    items.push(item);
  }
  return items;
}

export async function list<T>(
  noun: string,
  reading: T[] | Promise<T[]> | Promise<{ data: T[] }>,
  toRow: (item: T, index: number, all: T[]) => Row,
): Promise<void> {
  const read = await reading;
  await show(Array.isArray(read) ? read : read.data, (items) =>
    items.length === 0 ? hint(`No ${noun}.`) : table(items.map(toRow)),
  );
}

/** A list in which nothing has a tenant has no column for one. */
export function tenantColumn<T extends { tenant: string | null }>({ tenant }: T, all: T[]): Row {
  return all.some((item) => item.tenant) ? { TENANT: tenant } : {};
}
