import type { Node } from "./tree.ts";

/** A stretch in which nothing executes is shortened if it is longer than this. */
const IDLE_MS = 10_000;
/** How wide all such stretches are together, against the work. */
const IDLE_SHARE = 0.4;
const WORK = new Set(["step", "llm", "tool", "hook", "action", "span"]);

export interface Scale {
  from: number;
  to: number;
  shortened: boolean;
  /** From 0 to 1. */
  placeOf(time: number): number;
  timeAt(place: number): number;
}

type Point = { time: number; place: number };

/** A time axis over these spans, on which a wait of days leaves room for steps of milliseconds. */
export function scaleOf(nodes: Node[], now: number): Scale {
  const moments = nodes
    .flatMap(({ span, start, end }): [number, number][] =>
      WORK.has(span.kind) && end !== null
        ? [[start, end]]
        : [
            [start, start],
            [end ?? now, end ?? now],
          ],
    )
    .sort(([a], [b]) => a - b);
  const from = moments[0]?.[0] ?? now;
  const gaps: [number, number][] = [];
  let to = from + 1;
  for (const [start, end] of moments) {
    if (start - to > IDLE_MS) gaps.push([to, start]);
    to = Math.max(to, end);
  }

  const working = gaps.reduce((ms, [start, end]) => ms - (end - start), to - from);
  const gapWidth = Math.min((working * IDLE_SHARE) / gaps.length, IDLE_MS);
  const width = working + gapWidth * gaps.length;
  const points: Point[] = [{ time: from, place: 0 }];
  for (const [start, end] of gaps) {
    const last = points.at(-1) as Point;
    const place = last.place + (start - last.time) / width;
    points.push({ time: start, place }, { time: end, place: place + gapWidth / width });
  }
  points.push({ time: to, place: 1 });

  const convert = (given: keyof Point, wanted: keyof Point) => (value: number) => {
    const next = points.findIndex((point) => point[given] > value);
    if (next <= 0) return (points.at(next) as Point)[wanted];
    const [a, b] = points.slice(next - 1, next + 1) as [Point, Point];
    return a[wanted] + ((value - a[given]) / (b[given] - a[given])) * (b[wanted] - a[wanted]);
  };
  return { from, to, shortened: gaps.length > 0, placeOf: convert("time", "place"), timeAt: convert("place", "time") };
}
