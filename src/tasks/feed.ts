import { asc, desc, eq, gt, lte } from "drizzle-orm";
import * as MIGRATIONS from "../../migrations/index.js";
import { type Json, toJson } from "../engine/json.ts";
import { decode, type Encoded } from "../engine/values.ts";
import type { Frame } from "../platform/flow.ts";
import type { Host } from "../platform/host.ts";
import { jsonBytes, parseBytes } from "../platform/storage.ts";
import type { Followers } from "./followers.ts";
import { MAX_METADATA_BYTES } from "./options.ts";
import type { RunView } from "./protocol.ts";
import { type RunResource, seenBy, toResource } from "./resources.ts";
import type { RunRecord } from "./run-record.ts";
import { feed } from "./schema.ts";
import { statusOf } from "./state.ts";

const MAX_STREAM_BYTES = 16 * 1024 * 1024;

/** From the run's function. The effect's value is the operand, or the chunks. */
export type FeedMessage =
  | { type: "metadata"; op: "set" | "del" | "increment" | "append"; key: string }
  | { type: "stream"; name: string; source: string; reset?: true };

/** What a subscriber gets. Stream events are numbered, so it can come back for those it missed. */
export type RunEvent =
  | { type: "run"; run: RunResource }
  | { type: "stream"; position: number; name: string; source: string; reset?: true; chunks: Json[] }
  | { type: "end" };

/** A stream event's number, and the bytes in it and all before it. */
type Point = { position: number; total: number };
const ORIGIN: Point = { position: 0, total: 0 };

/** A run's metadata and output streams, and the sockets that follow them. */
export class Feed {
  #metadata: Map<string, Json> | undefined;
  #first: Point | undefined;
  #last: Point | undefined;
  /** Stream events of the commit in progress. Neighbours from one source share a row. */
  #unsaved: Omit<RunEvent & { type: "stream" }, "position">[] = [];
  /** The sockets that are being sent what they missed, and how far each has got. */
  readonly #catchingUp = new Map<WebSocket, number>();
  /** Events up to this one stay only for those. */
  #droppedTo = 0;
  #announcing = false;
  #ending: PromiseWithResolvers<void> | undefined;

  constructor(
    private readonly host: Host,
    private readonly followers: Followers,
    private readonly record: RunRecord,
    private readonly view: () => RunView,
  ) {}

  get metadata(): Record<string, Json> {
    return Object.fromEntries(this.#entries);
  }

  take(message: FeedMessage, value: Encoded): void {
    if (message.type === "metadata") {
      this.#changeMetadata(message, decode(value) as Json);
      return;
    }
    const chunks = decode(value) as Json[];
    const last = this.#unsaved.at(-1);
    // Keys repeat in each generation, and a reset must not drop what an earlier one sent.
    const { generation } = this.record.state;
    const source = generation && message.source !== "append" ? `${generation}/${message.source}` : message.source;
    if (last?.source === source && last.name === message.name && !message.reset) {
      for (const chunk of chunks) last.chunks.push(chunk);
    } else {
      this.#unsaved.push({ ...message, source, chunks });
    }
    this.host.last(this.#saveStreams);
  }

  /** Brings a new socket up to date. What it has missed is read as its client takes it. */
  join(socket: WebSocket, after: number): void {
    const { position } = feed;
    const isMissed = gt(position, Math.max(after, this.#droppedTo));
    const missed = this.#streamed
      ? this.host.storage.db.select({ position }).from(feed).where(isMissed).orderBy(asc(position)).all()
      : [];
    this.#behind().set(socket, (missed[0]?.position ?? Number.POSITIVE_INFINITY) - 1);
    const frameAt =
      ({ position }: { position: number }) =>
      () => {
        this.#catchingUp.set(socket, position);
        return this.#event(position);
      };
    this.followers.send(socket, missed.map(frameAt));

    const view = this.view();
    this.#sendStatus(socket, view, (seen) => () => {
      this.#catchingUp.delete(socket);
      return statusEvent(seen, statusOf(view.run) === "COMPLETED" ? this.#output : undefined);
    });
  }

  /** Tells subscribers of the run's state, once, when this commit is over. */
  announce(): void {
    if (this.#announcing) return;
    this.#announcing = true;
    // A microtask, so that it follows the commit's stream events: they must not come after the end.
    queueMicrotask(() => {
      this.#announcing = false;
      if (this.record.state.phase.is === "done") this.#ending?.resolve();
      const sockets = this.followers.all();
      if (sockets.length === 0 || !this.host.storage.exists) return;
      const [view, output] = [this.view(), this.#output];
      for (const socket of sockets) this.#sendStatus(socket, view, (seen) => statusEvent(seen, output));
    });
  }

  /** Resolves when the run has ended. */
  async ended(): Promise<void> {
    if (this.record.state.phase.is === "done") return;
    this.#ending ??= Promise.withResolvers();
    await this.#ending.promise;
    this.#ending = undefined;
  }

  /** Gives a new generation the whole limit. The latest that streamed is kept, for subscribers who are catching up. */
  continue(): void {
    const { storage } = this.host;
    this.#saveStreams();
    const { position } = this.#end;
    const before = this.#start.position;
    if (position === before) return;
    this.#droppedTo = before;
    const isUnwanted = lte(feed.position, Math.min(before, ...this.#behind().values()));
    const dropped = storage.db.delete(feed).where(isUnwanted).returning({ at: feed.position }).all();
    for (const { at } of dropped) storage.large.drop(`feed/${at}`);
    this.#first = this.#end;
    storage.writeJson("feed start", this.#first);
  }

  erase(): void {
    const { storage } = this.host;
    // With no end, so that none takes what it has for the whole. When it comes back, it hears that the run is gone.
    for (const socket of this.#behind().keys()) this.followers.leave(socket, 1001, "The run was deleted.");
    if (this.#streamed) storage.db.delete(feed).run();
    storage.large.dropAll("feed");
    for (const name of ["metadata", "feed start"]) storage.delete(name);
    this.announce();
  }

  get #entries(): Map<string, Json> {
    this.#metadata ??= new Map(Object.entries(this.host.storage.readJson<Record<string, Json>>("metadata") ?? {}));
    return this.#metadata;
  }

  /** Where this generation's streams began. */
  get #start(): Point {
    this.#first ??= this.host.storage.readJson<Point>("feed start") ?? ORIGIN;
    return this.#first;
  }

  get #streamed(): boolean {
    return this.host.storage.has(MIGRATIONS.run);
  }

  get #end(): Point {
    if (!this.#streamed) return ORIGIN;
    const { position, total } = feed;
    const { db } = this.host.storage;
    this.#last ??= db.select({ position, total }).from(feed).orderBy(desc(position)).limit(1).get() ?? ORIGIN;
    return this.#last;
  }

  #changeMetadata({ op, key }: FeedMessage & { type: "metadata" }, operand: Json): void {
    const changed = new Map(this.#entries);
    const before = changed.get(key);
    if (op === "del") changed.delete(key);
    if (op === "set") changed.set(key, operand);
    if (op === "increment") changed.set(key, (typeof before === "number" ? before : 0) + Number(operand));
    if (op === "append") changed.set(key, [...(Array.isArray(before) ? before : []), operand]);

    if (jsonBytes(Object.fromEntries(changed)).length > MAX_METADATA_BYTES) {
      this.record.warn("metadata", "A change to the metadata was dropped: it would be over 256 KiB in all");
      return;
    }
    this.#metadata = changed;
    this.host.last(this.#saveMetadata);
    this.announce();
  }

  readonly #saveMetadata = (): void => this.host.storage.writeJson("metadata", this.metadata);

  readonly #saveStreams = (): void => {
    const { db, large } = this.host.storage;
    const limit = this.#start.total + MAX_STREAM_BYTES;
    for (const unsaved of this.#unsaved.splice(0)) {
      this.host.storage.add(MIGRATIONS.run);
      const { position, total } = this.#end;
      if (total > limit) return;
      let event: RunEvent = { ...unsaved, position: position + 1 };
      let json = jsonBytes(event);
      this.#last = { position: position + 1, total: total + json.length };
      if (this.#last.total > limit) {
        this.record.warn("streams", "Stream chunks were dropped: the run's streams are over 16 MiB in all");
        // An empty event stores the total, so that it stays full: a later, smaller event would leave a gap.
        event = { ...event, reset: undefined, chunks: [] };
        json = jsonBytes(event);
      }
      db.insert(feed)
        .values({ ...this.#last, body: large.pack(`feed/${event.position}`, json) })
        .run();
      this.host.after(() => {
        for (const socket of this.followers.all()) this.followers.send(socket, [event]);
      });
    }
  };

  #event(position: number): RunEvent {
    const { db, large } = this.host.storage;
    const [row] = db.select().from(feed).where(eq(feed.position, position)).all();
    return parseBytes(large.unpack(`feed/${position}`, row?.body as Uint8Array));
  }

  /** Those that are still connected. */
  #behind(): Map<WebSocket, number> {
    for (const socket of this.#catchingUp.keys())
      if (socket.readyState !== WebSocket.OPEN) this.#catchingUp.delete(socket);
    return this.#catchingUp;
  }

  get #output(): Json | undefined {
    const stored = this.host.storage.read("output");
    return stored && toJson(decode(stored));
  }

  #sendStatus(socket: WebSocket, view: RunView, frameOf: (seen: RunView) => Frame): void {
    const { followers } = this;
    const isDone = view.run.phase.is === "done";
    followers.send(socket, [
      frameOf(seenBy(followers.principalOn(socket), view)),
      ...(isDone ? [{ type: "end" }] : []),
    ]);
    if (isDone) followers.end(socket);
  }
}

function statusEvent(view: RunView, output: Json | undefined): RunEvent {
  return { type: "run", run: toResource(view, output) };
}
