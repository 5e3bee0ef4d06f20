import Papa from "papaparse";
import { quote } from "../engine/stint-error.ts";
import { checkNesting, spelledAs } from "../platform/input.ts";
import { badDataset, type Case, datasetTooLarge, MAX_CASES, readCases } from "./cases.ts";

const TEXT_COLUMNS = ["id", "input", "expected"] as const;
const JSON_COLUMNS = ["inputJson", "expectedJson", "variables", "clientData", "auth", "mocks", "metadata"] as const;
const ALIASES = { caseid: "id", expectedoutput: "expected", expectedanswer: "expected" } as const;
const SEPARATORS = [",", ";", "\t", "|"];
/** How far down the header is looked for. */
const MAX_TITLE_ROWS = 50;
/** Empty rows and the lines within cells count, so that no file can fill the memory with rows. */
const MAX_LINES = 200_000;

/** The cases in a file of CSV, JSON Lines or a JSON array. */
export function readFile(file: string | Uint8Array): Case[] {
  const text = (typeof file === "string" ? file : decode(file)).replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const lines = text.split("\n", MAX_LINES + 1);
  if (lines.length > MAX_LINES)
    throw badDataset(`The file has over ${MAX_LINES} lines. Remove empty rows, or split it.`);
  const garbled = lines.findIndex(
    (line) => line.includes("\0") || (typeof file !== "string" && line.includes("\uFFFD")),
  );
  if (garbled >= 0)
    throw badDataset(`Line ${garbled + 1} is not UTF-8 text. Save the file as "CSV UTF-8", or as JSON Lines.`);

  if (/^\s*\[\s*[{\]]/.test(text)) return readCases(parse(text, "The file") as unknown[]);
  if (!/^\s*\{/.test(text)) return readCsv(text);
  const numbered = lines.flatMap((line, index) => (line.trim() ? [{ line, place: `Line ${index + 1}` }] : []));
  return readCases(
    numbered.map(({ line, place }) => parse(line, place)),
    (index) => String(numbered[index]?.place),
  );
}

function decode(bytes: Uint8Array): string {
  return new TextDecoder({ 255: "utf-16le", 254: "utf-16be" }[Number(bytes[0])] ?? "utf-8").decode(bytes);
}

function parse(json: string, place: string): unknown {
  try {
    checkNesting(json);
    return JSON.parse(json);
  } catch (error) {
    throw badDataset(
      `${place} is not valid JSON (${(error as Error).message.slice(0, 200)}). Check its quotes, commas and brackets.`,
    );
  }
}

const columnOf = (heading: string) =>
  spelledAs(heading.replace(/[()]/g, ""), [...TEXT_COLUMNS, ...JSON_COLUMNS], ALIASES);
const isInput = (heading: string) => heading.length < 100 && columnOf(heading)?.startsWith("input");

/** The header decides the separator. A guess from the rows would be misled by a title, or by prose with its commas. */
function findHeader(text: string) {
  const found = SEPARATORS.flatMap((delimiter) => {
    const { data } = Papa.parse<string[]>(text, { delimiter, preview: MAX_TITLE_ROWS });
    const index = data.findIndex((row) => row.some(isInput));
    const headings = data[index]?.map((heading) => heading.trim());
    const fits = data.slice(index).every((row) => row.length <= Number(headings?.length));
    return headings ? [{ delimiter, index, headings, fits }] : [];
  });
  const [best] = found.sort((a, b) => b.headings.length - a.headings.length || Number(b.fits) - Number(a.fits));
  if (best) return best;
  const first = quote(text.trim().split("\n", 1)[0] ?? "");
  throw badDataset(
    `No row names a column "input". The file begins ${first}. Give it a header, such as id,input,expected. JSON Lines must begin with a case.`,
  );
}

function readCsv(text: string): Case[] {
  const { delimiter, index: top, headings } = findHeader(text);
  const fields = headings.map((heading) => columnOf(heading)?.replace(/Json$/, "") ?? heading);
  const twice = fields.find((field, index) => field && fields.indexOf(field) < index);
  if (twice) throw badDataset(`Row ${top + 1} has two columns for ${quote(twice)}. Remove or rename one.`);

  const { data, errors } = Papa.parse<string[]>(text, { delimiter });
  const broken = errors.find(({ row = 0 }) => row >= top);
  if (broken) {
    throw badDataset(
      `Row ${Number(broken.row) + 1} has a stray quotation mark. Put the cell in quotes, and double those inside it.`,
    );
  }
  const rows = data
    .map((cells, index) => ({ cells: cells.map((cell) => cell.trim()), place: `Row ${index + 1}` }))
    .slice(top + 1)
    // Files that were joined end to end repeat their header.
    .filter(({ cells }) => cells.some(Boolean) && cells.join() !== headings.join());
  if (rows.length > MAX_CASES) throw datasetTooLarge();
  return readCases(
    rows.map(({ cells, place }) => caseOf(headings, cells, place)),
    (index) => String(rows[index]?.place),
  );
}

/** A cell is text, whatever it looks like, unless its column holds JSON. Other columns are metadata. */
function caseOf(headings: string[], cells: string[], place: string): object {
  const fields: Record<string, unknown> = {};
  const others: [string, string][] = [];
  for (const [index, cell] of cells.entries()) {
    if (!cell) continue;
    const heading = headings[index];
    if (!heading) {
      throw badDataset(
        `${place} has ${quote(cell)} in column ${index + 1}, which has no heading. Name the column, or put quotes around a cell that holds the separator.`,
      );
    }
    const column = columnOf(heading);
    if (!column) others.push([heading.toLowerCase(), cell]);
    else if ((TEXT_COLUMNS as readonly string[]).includes(column)) fields[column] = cell;
    else fields[column.replace(/Json$/, "")] = parse(cell, `${place}, column ${quote(heading)},`);
  }
  return others.length === 0
    ? fields
    : { ...fields, metadata: { ...Object.fromEntries(others), ...Object(fields.metadata) } };
}
