import type { Span } from "../client/index.ts";
import { dollars, elapsed, plain, shorten, state } from "./format.ts";
import { hint, oneLine, type Piece, paint, stdout } from "./terminal.ts";

const MAX_NOTE = 200;

export async function allSpans(pages: AsyncIterable<Span>): Promise<Span[]> {
  const spans: Span[] = [];
  for await (const span of pages) spans.push(span);
  return spans;
}

export function printTree(spans: Span[]): void {
  if (spans.length === 0) hint("There is no trace yet. It lags by a second or two.");
  const ids = new Set(spans.map(({ id }) => id));
  // A span is written when it ends, so its children can arrive first.
  const children = Map.groupBy(spans, ({ parentId }) => (parentId && ids.has(parentId) ? parentId : null));
  const print = (span: Span, branch: string, indent: string) => {
    stdout.line(paint("dim", branch), ...describe(span).map(oneLine));
    const own = children.get(span.id) ?? [];
    for (const child of own) {
      const isLast = child === own.at(-1);
      print(child, indent + (isLast ? "└─ " : "├─ "), indent + (isLast ? "   " : "│  "));
    }
  };
  for (const root of children.get(null) ?? []) print(root, "", "");
}

function describe({ kind, name, status, startedAt, endedAt, attributes }: Span): Piece[] {
  if (kind === "log") {
    const fields = attributes.fields === undefined ? "" : ` ${shorten(plain(attributes.fields), MAX_NOTE)}`;
    return [state(plain(attributes.level)), " ", shorten(name, MAX_NOTE), paint("dim", fields)];
  }
  const [input, output, cost] = ["input_tokens", "output_tokens", "cost"].map(
    (name) => attributes[`gen_ai.usage.${name}`] as number | undefined,
  );
  const error = attributes.error as { message?: string } | undefined;
  const notes = [
    elapsed(startedAt, endedAt),
    Number(attributes.attempt) > 1 && `attempt ${attributes.attempt}`,
    input !== undefined && `${input} → ${output ?? "?"} tokens`,
    dollars(cost),
    plain(attributes.outcome),
  ].filter(Boolean);
  return [
    paint("dim", kind === name ? "" : `${kind} `),
    name,
    ...(status === "ok" ? [] : [" ", state(status)]),
    ...(notes.length > 0 ? [paint("dim", `  ${notes.join(", ")}`)] : []),
    ...(error ? [paint("red", `  ${shorten(error.message ?? plain(error), MAX_NOTE)}`)] : []),
  ];
}
