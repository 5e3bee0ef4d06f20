import { quote, StintError } from "../engine/stint-error.ts";

const DAY_MS = 86_400_000;
/** No zone changes its offset twice within this. */
const STRIDE_MS = 7 * DAY_MS;

/** A time zone. A "wall" time is what its clocks show, written as if that were UTC. */
export class Zone {
  readonly #format: Intl.DateTimeFormat;

  constructor(name: string) {
    try {
      this.#format = new Intl.DateTimeFormat("en-US", { timeZone: name.trim(), timeZoneName: "longOffset" });
    } catch {
      const message = `There is no time zone ${quote(name)}. Give a name such as "America/New_York" or "UTC".`;
      throw new StintError("invalid_request", message);
    }
  }

  /** As "-08:00". */
  #suffixAt(time: number): string {
    return this.#format.format(time).match(/[+-]\d\d:\d\d/)?.[0] ?? "+00:00";
  }

  offsetAt(time: number): number {
    return -Date.parse(`1970-01-01T00:00:00${this.#suffixAt(time)}`);
  }

  iso(time: number): string {
    const suffix = this.#suffixAt(time);
    return new Date(time - Date.parse(`1970-01-01T00:00:00${suffix}`)).toISOString().replace("Z", suffix);
  }

  /** Of a wall time that comes twice, the first. One that the clocks skip is moved on as far as they were. */
  fromWall(wall: number): number {
    const offsets = [this.offsetAt(wall - DAY_MS), this.offsetAt(wall + DAY_MS)] as const;
    return wall - (offsets.find((offset) => this.offsetAt(wall - offset) === offset) ?? offsets[0]);
  }

  /** The times between these two at which its offset changes. */
  changes(from: number, to: number): number[] {
    const found: number[] = [];
    for (let start = from; start < to; start += STRIDE_MS) {
      let [before, after] = [start, start + STRIDE_MS];
      const offset = this.offsetAt(before);
      if (this.offsetAt(after) === offset) continue;
      while (after - before > 1) {
        const middle = Math.floor((before + after) / 2);
        if (this.offsetAt(middle) === offset) before = middle;
        else after = middle;
      }
      found.push(after);
    }
    return found;
  }
}
