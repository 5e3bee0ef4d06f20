import { backOff } from "../backoff.ts";
import { isTransient } from "../error.ts";
import type { Http } from "../http.ts";
import { type Address, ChatConnection } from "./connection.ts";

/** A connection to a chat that outlives its sockets. */
export class Link {
  readonly #life = new AbortController();
  #connection: ChatConnection | undefined;
  #opening: Promise<ChatConnection> | undefined;
  #failures = 0;

  constructor(
    private readonly http: Http,
    private readonly address: Address,
    private readonly onTrouble = () => {},
  ) {}

  get closed(): boolean {
    return this.#life.signal.aborted;
  }

  /** Does `work` on the current connection, and again on the next if that is lost, until it is done or refused. */
  async persist<T>(work: (connection: ChatConnection) => Promise<T>): Promise<T> {
    for (;;) {
      const connection = await this.#connect();
      try {
        return await work(connection);
      } catch (error) {
        this.#life.signal.throwIfAborted();
        if (!isTransient(error)) throw error;
        connection.close();
      }
    }
  }

  /** Whatever is in progress throws `reason`. */
  close(reason?: Error): void {
    this.#life.abort(reason);
  }

  async #connect(): Promise<ChatConnection> {
    this.#life.signal.throwIfAborted();
    if (this.#connection && !this.#connection.lost) return this.#connection;
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  async #open(): Promise<ChatConnection> {
    const { signal } = this.#life;
    if (this.#connection?.worked) this.#failures = 0;
    for (let again = this.#connection !== undefined; ; again = true) {
      if (again) {
        this.onTrouble();
        await backOff(this.#failures++, signal);
      }
      try {
        this.#connection = await ChatConnection.open(this.http, this.address, signal);
        return this.#connection;
      } catch (error) {
        signal.throwIfAborted();
        if (!isTransient(error)) throw error;
      }
    }
  }
}
