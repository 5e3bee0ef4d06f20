import { type ChatTransport, isToolUIPart, type UIMessage, type UIMessageChunk } from "ai";
import { type ClientOptions, Http } from "../http.ts";
import type { ChatConnection } from "./connection.ts";
import type { Request } from "./frames.ts";
import { Link } from "./link.ts";
import { fold, Splice } from "./splice.ts";

/** `useChat` never closes its transport, so an unused socket closes itself. */
const IDLE_MS = 60_000;

export interface StintChatTransportOptions extends ClientOptions {
  agent: string;
  /** Goes to the agent with each message. A request's own `body.clientData` takes its place. */
  clientData?: object | (() => unknown);
}

type Send<Message extends UIMessage> = Parameters<ChatTransport<Message>["sendMessages"]>[0];
type Chunks = ReadableStream<UIMessageChunk>;

/** For `useChat`. It sends only what is new, and a reply's stream carries on through lost connections. */
export class StintChatTransport<Message extends UIMessage = UIMessage> implements ChatTransport<Message> {
  readonly resumeStreamIsReplay = true;
  readonly #options: StintChatTransportOptions;
  readonly #http: Http;
  readonly #links = new Map<string, { link: Link; users: number; idle?: ReturnType<typeof setTimeout> }>();

  constructor(options: StintChatTransportOptions) {
    this.#options = options;
    this.#http = new Http(options);
  }

  async sendMessages(send: Send<Message>): Promise<Chunks> {
    const { chatId, trigger, messageId, abortSignal } = send;
    const given = this.#options.clientData;
    const body = { clientData: typeof given === "function" ? await given() : given, ...send.body };
    const messages = newMessages(send);
    const continued = messages.at(-1)?.role === "assistant" ? structuredClone(messages.at(-1)) : undefined;
    const request: Request = { type: "send", trigger, messageId, messages, body };
    return (await this.#stream(chatId, request, continued, abortSignal)) as Chunks; // only a resume can find nothing
  }

  reconnectToStream({ chatId, abortSignal }: { chatId: string; abortSignal?: AbortSignal }): Promise<Chunks | null> {
    return this.#stream(chatId, { type: "resume" }, undefined, abortSignal);
  }

  /** Closes its sockets. Replies go on without them, and a later request opens another. */
  close(): void {
    for (const { link, idle } of this.#links.values()) {
      clearTimeout(idle);
      link.close();
    }
    this.#links.clear();
  }

  #stream(chatId: string, first: Request, continued: UIMessage | undefined, signal: AbortSignal | undefined) {
    return new Promise<Chunks | null>((resolve, reject) => {
      signal?.throwIfAborted();
      const { link, release } = this.#use(chatId);
      const received: UIMessageChunk[] = [];
      let output: ReadableStreamDefaultController<UIMessageChunk>;
      let detach = () => {};
      let over = false;

      const finish = (error?: unknown, { canceled = false } = {}) => {
        if (over) return;
        over = true;
        signal?.removeEventListener("abort", abort);
        detach();
        release();
        if (error) reject(error);
        if (error) output.error(error);
        else if (!canceled) output.close();
      };
      const abort = () => finish(signal?.reason);
      signal?.addEventListener("abort", abort);
      const stream = new ReadableStream<UIMessageChunk>({
        start(controller) {
          output = controller;
        },
        cancel: () => finish(undefined, { canceled: true }),
      });

      /** Resolves to false if the stream is not of the message that was cut off. */
      const read = (connection: ChatConnection, request: Request, had?: UIMessage) =>
        new Promise<boolean>((done, fail) => {
          if (over) return done(true);
          const splice = had && new Splice(had);
          detach = connection.request(request, {
            fail,
            frame(frame) {
              resolve(frame.type === "no-active" ? null : stream);
              if (frame.type === "end" || frame.type === "no-active") done(frame.type === "end");
              if (frame.type !== "chunk") return;
              if (had && frame.chunk.type === "start" && frame.chunk.messageId !== had.id) {
                detach();
                return done(false);
              }
              for (const chunk of splice?.take(frame.chunk) ?? [frame.chunk]) {
                // A copy, since the SDK keeps data chunks as parts, and changes them. A status may come before any message.
                if (chunk.type !== "data-stint-status") received.push(structuredClone(chunk));
                output.enqueue(chunk);
              }
            },
          });
        });

      const following = link.persist(async (connection) => {
        if (received.length === 0) return read(connection, first);
        if (received.at(-1)?.type === "finish") return;
        const had = await fold(continued, received);
        // A resume needs only the right to read, but it gives the latest reply. An empty copy asks for one by its id.
        if (first.type === "resume" && (await read(connection, first, had))) return;
        return read(connection, { type: "send", messages: [{ id: had.id, role: "assistant", parts: [] }] }, had);
      });
      following.then(() => finish(), finish);
    });
  }

  #use(chatId: string) {
    const entry = this.#links.get(chatId) ?? {
      link: new Link(this.#http, { agent: this.#options.agent, chatId }),
      users: 0,
    };
    this.#links.set(chatId, entry);
    clearTimeout(entry.idle);
    entry.users++;
    const release = () => {
      if (--entry.users > 0 || entry.link.closed) return;
      entry.idle = setTimeout(() => {
        entry.link.close();
        this.#links.delete(chatId);
      }, IDLE_MS);
    };
    return { link: entry.link, release };
  }
}

/** The server has the history. It needs the new message, and the assistant's only if that may carry answers. */
function newMessages({ messages, trigger, messageId }: Send<UIMessage>): UIMessage[] {
  if (trigger === "regenerate-message") return messages.filter(({ role }) => role === "user").slice(-1);
  const named = messages.findLast(({ id }) => id === messageId);
  if (named) return [named];
  const parts = messages.at(-1)?.role === "user" ? (messages.at(-2)?.parts ?? []) : [];
  const lastStep = parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1);
  return messages.slice(lastStep.some(isToolUIPart) ? -2 : -1);
}
