import { expect, test } from "vitest";
import { readFile } from "../../src/evals/files.ts";

const CASES = [
  { id: "1", input: "Café, or tea; which?", expected: "007" },
  { id: "2", input: 'Say "hi"\nthen go', expected: "hi" },
];
const csv = (by = ",", header = ["id", "input", "expected"], end = "") =>
  [header, ["1", '"Café, or tea; which?"', "007"], ["2", '"Say ""hi""\nthen go"', "hi"]]
    .map((row) => row.join(by) + end)
    .join("\n");
const lines = CASES.map((item) => JSON.stringify(item)).join("\n");
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

test.each(
  Object.entries({
    clean: csv(),
    "a BOM and CRLF": `\uFEFF${csv().replaceAll("\n", "\r\n")}\r\n`,
    "UTF-16 with tabs": utf16(csv("\t")),
    "big-endian UTF-16": utf16(csv()).swap16(),
    "semicolons, under a title with commas": `Cases, March, final\n\n${csv(";")}`,
    "Excel's sep line": `sep=;\n${csv(";")}`,
    "a header in another case": csv(",", [" Case ID", "INPUT ", "Expected Output"]),
    "empty rows and columns": `,,,,\n${csv(",", undefined, ",,")}\n\n,,,,\n`,
    "JSON Lines": `\uFEFF${lines.replaceAll("\n", "\r\n\r\n")}\r\n`,
    "a JSON array": JSON.stringify(CASES, null, 2),
  }),
)("reads %s", (_, file) => {
  expect(readFile(Buffer.from(file))).toEqual(CASES);
});

test("a cell is JSON only if its column says so, and other columns are metadata", () => {
  expect(readFile('Input (JSON),expected,Topic\n"{""n"":1}",[1],Tents')).toMatchObject([
    { input: { n: 1 }, expected: "[1]", metadata: { topic: "Tents" } },
  ]);
  expect(readFile("input\nOne, two")).toMatchObject([{ input: "One, two" }]);
});

test("a case with no id gets one that survives reordering and a new expectation", () => {
  const ids = (file) => readFile(file).map(({ id }) => id);
  const [a, b, again] = ids("input,expected\na,1\nb,2\na,3");
  expect([ids("input,expected\nb,9\na,1"), again]).toEqual([[b, a], `${a}-2`]);
  expect(ids('{"input":{"a":1,"b":2}}')).toEqual(ids('{"input":{"b":2,"a":1}}'));
});

test.each([
  ["", /No row names a column "input"/],
  ['// Exported\n{"input":"a"}', /JSON Lines must begin with a case/],
  ["input,expected", /no cases/],
  ["Title\n\nid,input\n1,a\n2,", /Row 5 is not a valid case. Fix input/],
  ["id,input\n1,a\n1,b", /Row 3 has the id "1", as does row 2/],
  ["id,input\n1,a,b", /Row 2 has "b" in column 3/],
  ['id,input\n1,a\n2,"b\n3,c', /Row 3 has a stray quotation mark/],
  ["input,Input\na,b", /two columns for "input"/],
  ["input,mocks\na,{oops}", /Row 2, column "mocks", is not valid JSON/],
  ['{"input":"a"}\n\n{"input":', /Line 3 is not valid JSON/],
  [Buffer.from("input\ncafé", "latin1"), /Line 2 is not UTF-8/],
  [`input\n${"a".repeat(300_000)}`, /Row 2 is over the limit of 256 KiB/],
  [`input\n${"a\n".repeat(10_001)}`, /at most 10000 cases/],
])("a bad file is refused with its place and cause (%#)", (file, message) => {
  expect(() => readFile(file)).toThrow(message);
});
