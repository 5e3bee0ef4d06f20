import { type ChatTransport, isToolUIPart, readUIMessageStream, type UIMessage, type UIMessageChunk } from "ai";
import { networkError, type StintClientError } from "../error.ts";
import { type ClientOptions, Http } from "../http.ts";
import type { Request } from "./frames.ts";
import { Link } from "./link.ts";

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
    const messages = news(send);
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

      const following = link.persist(async (line) => {
        const request = received.length > 0 ? await catchUp(continued, received) : first;
        if (over || received.at(-1)?.type === "finish") return;
        return new Promise<void>((done, fail) => {
          detach = line.request(request, {
            fail,
            frame(frame) {
              resolve(frame.type === "no-active" ? null : stream);
              if (frame.type === "end" || frame.type === "no-active") done();
              if (frame.type !== "chunk") return;
              received.push(structuredClone(frame.chunk)); // the SDK keeps data chunks as parts, and changes them
              output.enqueue(frame.chunk);
            },
          });
        });
      });
      following.then(
        () => finish(),
        (error) => finish(received.length > 0 && error.code === "forbidden" ? cannotCatchUp(error) : error),
      );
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
function news({ messages, trigger, messageId }: Send<UIMessage>): UIMessage[] {
  if (trigger === "regenerate-message") return messages.filter(({ role }) => role === "user").slice(-1);
  const named = messages.findLast(({ id }) => id === messageId);
  if (named) return [named];
  const parts = messages.at(-1)?.role === "user" ? (messages.at(-2)?.parts ?? []) : [];
  const lastStep = parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1);
  return messages.slice(lastStep.some(isToolUIPart) ? -2 : -1);
}

/** A stream cannot start over. Shown the message as the SDK has it, the server sends just the rest. */
async function catchUp(continued: UIMessage | undefined, received: UIMessageChunk[]): Promise<Request> {
  const messageId = received.find((chunk) => chunk.type === "start")?.messageId;
  const stream = new ReadableStream<UIMessageChunk>({
    start(controller) {
      // A step's start shows only along with the next change, and another `start` counts as one.
      for (const chunk of structuredClone([...received, { type: "start", messageId } as const]))
        controller.enqueue(chunk);
      controller.close();
    },
  });
  let copy: UIMessage | undefined;
  for await (copy of readUIMessageStream({ message: structuredClone(continued), stream }));
  // The server already has these answers. Given again, one that it has since overruled would be refused.
  const parts = copy?.parts.map((part) =>
    isToolUIPart(part) && part.state === "approval-responded" ? { ...part, state: "approval-requested" } : part,
  );
  return { type: "send", messages: [{ ...copy, parts }] };
}

function cannotCatchUp(cause: StintClientError): StintClientError {
  return networkError("The connection was lost, and this token may only read. Call resumeStream() to go on.", cause);
}
