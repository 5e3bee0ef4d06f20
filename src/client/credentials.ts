import { networkError, StintClientError } from "./error.ts";

/** A key or a public token, or a function that gets one. */
export type Token = string | (() => string | PromiseLike<string>);

/** Asks for a token when it is first needed, and again only once the server has refused it. With no source, cookies serve. */
export class Credentials {
  #asking: Promise<string | undefined> | undefined;
  #current: string | undefined;

  constructor(private readonly source: () => Token | undefined) {}

  get(): Promise<string | undefined> {
    this.#asking ??= this.#ask().catch((error) => {
      this.#asking = undefined;
      throw error;
    });
    return this.#asking;
  }

  /** A token to use until it is refused. */
  offer(token: string): void {
    this.#current = token;
    this.#asking = Promise.resolve(token);
  }

  /** Requests that are refused together share one renewal. Returns whether `get` may now give another token. */
  discard(token = this.#current): boolean {
    if (token === this.#current) this.#asking = this.#current = undefined;
    const source = this.source();
    return typeof source === "function" || source?.trim() !== token;
  }

  async #ask(): Promise<string | undefined> {
    const source = this.source();
    if (source === undefined) return undefined;
    let token: unknown;
    try {
      token = typeof source === "function" ? await source() : source;
    } catch (cause) {
      // It usually asks a server, which is down whenever Stint is.
      throw cause instanceof StintClientError ? cause : networkError(`The token function failed: ${cause}`, cause);
    }
    if (typeof token !== "string" || !/^[\x20-\x7e]+$/.test(token.trim())) {
      const message = "`token` must be a key or a public token, or a function that returns one as a string.";
      throw new StintClientError("unauthorized", message);
    }
    this.#current = token.trim();
    return this.#current;
  }
}
