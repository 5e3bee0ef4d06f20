import { backOff } from "../backoff.ts";
import { isTransient } from "../error.ts";
import type { Http } from "../http.ts";
import { type Address, Line } from "./line.ts";

/** A connection to a chat that outlives its sockets. */
export class Link {
  readonly #life = new AbortController();
  #line: Line | undefined;
  #opening: Promise<Line> | undefined;
  #failures = 0;

  constructor(
    private readonly http: Http,
    private readonly address: Address,
    private readonly onTrouble = () => {},
  ) {}

  get closed(): boolean {
    return this.#life.signal.aborted;
  }

  /** Does `work` on the current line, and again on the next if that is lost, until it is done or refused. */
  async persist<T>(work: (line: Line) => Promise<T>): Promise<T> {
    for (;;) {
      const line = await this.#connect();
      try {
        return await work(line);
      } catch (error) {
        this.#life.signal.throwIfAborted();
        if (!isTransient(error)) throw error;
        line.close();
      }
    }
  }

  /** Whatever is in progress throws `reason`. */
  close(reason?: Error): void {
    this.#life.abort(reason);
  }

  async #connect(): Promise<Line> {
    this.#life.signal.throwIfAborted();
    if (this.#line && !this.#line.lost) return this.#line;
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  async #open(): Promise<Line> {
    const { signal } = this.#life;
    if (this.#line?.worked) this.#failures = 0;
    for (let again = this.#line !== undefined; ; again = true) {
      if (again) {
        this.onTrouble();
        await backOff(this.#failures++, signal);
      }
      try {
        this.#line = await Line.open(this.http, this.address, signal);
        return this.#line;
      } catch (error) {
        signal.throwIfAborted();
        if (!isTransient(error)) throw error;
      }
    }
  }
}
