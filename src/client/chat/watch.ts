import type { UIMessage } from "ai";
import type { Http } from "../http.ts";
import type { ChatConnection } from "./connection.ts";
import { applyUpdate, EMPTY, type Mirror, touchesOlder } from "./mirror.ts";

const DEFAULT_PAGE = 50;
const LARGEST_PAGE = 1000;

/** Keeps the mirror: a snapshot on each connection, the updates that follow it, and older pages on request. */
export class Watch {
  mirror = EMPTY;
  /** Counts what could make an older page wrong while it is on its way. */
  #edits = 0;
  readonly #snapshots = new WeakMap<ChatConnection, { taken: Promise<void>; settle(error?: unknown): void }>();

  constructor(
    private readonly http: Http,
    private readonly chatId: string,
    private readonly pageSize: () => number | undefined,
  ) {}

  /** Rejects when the connection is lost or the watch is refused, and never resolves. */
  run(connection: ChatConnection, onChange: (mirror: Mirror) => void): Promise<never> {
    return new Promise<never>((_, fail) => {
      const ask = () => {
        // As many as the person has loaded, so that a reconnection does not take away what they are reading.
        const limit = Math.min(Math.max(this.#limit, this.mirror.messages.length), LARGEST_PAGE);
        const detach = connection.request(
          { type: "watch", limit },
          {
            fail,
            frame: (frame) => {
              if (frame.type !== "snapshot" && frame.type !== "update") return;
              if (frame.type === "snapshot" || touchesOlder(this.mirror, frame)) this.#edits++;
              const next = frame.type === "snapshot" ? frame : applyUpdate(this.mirror, frame);
              if (!next) {
                detach();
                this.#snapshots.delete(connection);
                return ask();
              }
              this.mirror = next;
              this.#snapshot(connection).settle();
              onChange(next);
            },
          },
        );
      };
      ask();
    }).catch((error) => {
      this.#snapshot(connection).settle(error);
      throw error;
    });
  }

  /** Resolves once the mirror says how things stand on this connection. */
  current(connection: ChatConnection): Promise<void> {
    return this.#snapshot(connection).taken;
  }

  async loadOlder(): Promise<void> {
    while (this.mirror.nextCursor !== null) {
      const edits = this.#edits;
      const query = { limit: this.#limit, cursor: this.mirror.nextCursor };
      const { data, nextCursor } = await this.http.json("GET /v1/chats/{chatId}/messages", [this.chatId], { query });
      if (edits !== this.#edits || query.cursor !== this.mirror.nextCursor) continue;
      this.mirror = { ...this.mirror, messages: [...(data as UIMessage[]), ...this.mirror.messages], nextCursor };
      return;
    }
  }

  get #limit(): number {
    return this.pageSize() ?? DEFAULT_PAGE;
  }

  #snapshot(connection: ChatConnection) {
    let snapshot = this.#snapshots.get(connection);
    if (!snapshot) {
      let settle = (_error?: unknown) => {};
      const taken = new Promise<void>((resolve, reject) => {
        settle = (error) => (error ? reject(error) : resolve());
      });
      taken.catch(() => {}); // no command may be waiting
      snapshot = { taken, settle };
      this.#snapshots.set(connection, snapshot);
    }
    return snapshot;
  }
}
