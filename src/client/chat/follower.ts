import type { ChatTransport, UIMessage, UIMessageChunk } from "ai";
import type { ChatConnection } from "./connection.ts";
import type { Request } from "./frames.ts";

/** The AI SDK's chat, in any framework. Here it has one job: to build the reply in progress from its chunks. */
export interface Builder {
  messages: UIMessage[];
  resumeStream(): Promise<void>;
}

/** Keeps one stream open for whichever reply is in flight, and hands the streams to the builder in turn. */
export class Follower {
  /** The reply that the open stream is for. */
  #following: string | null = null;
  #asking = false;
  readonly #failures = new Set<string>();
  #next: ReadableStream<UIMessageChunk> | null = null;
  #building = Promise.resolve();

  readonly transport: ChatTransport<UIMessage> = {
    resumeStreamIsReplay: true,
    reconnectToStream: async () => this.#next,
    sendMessages: () => Promise.reject(new Error("Messages go through the session.")),
  };

  constructor(
    private readonly builder: () => Builder,
    private readonly responding: () => string | null,
  ) {}

  /** Whether the builder threw this because a stream said that its response had failed. */
  isFromServer(error: Error): boolean {
    return this.#failures.has(error.message);
  }

  /** Call whenever the server has said what is in flight. */
  sync(connection: ChatConnection): void {
    const responding = this.responding();
    if (responding !== this.#following) this.#following = null;
    // If this fails, the connection is lost or the watch is refused too.
    if (responding && !this.#following && !this.#asking) this.request(connection, { type: "resume" }).catch(() => {});
  }

  /**
   * Resolves once the server has taken the request. If its stream is that of the reply in flight, and from the start,
   * `adopt` it: that saves the round trip of a resume.
   */
  request(connection: ChatConnection, request: Request, { adopt = true } = {}): Promise<void> {
    return new Promise((resolve, reject) => {
      // One request at a time may bring a stream, or a reply would be followed twice.
      const asking = adopt && !this.#asking && !this.#following;
      let output: ReadableStreamDefaultController<UIMessageChunk> | undefined;
      let id: string | null = null;
      let answered = false;
      const answer = () => {
        if (asking && !answered) this.#asking = false;
        answered = true;
      };
      const end = () => {
        if (id === this.#following) this.#following = null;
      };

      const detach = connection.request(request, {
        frame: (frame) => {
          if (frame.type === "chunk") {
            if (frame.chunk.type === "error") this.#failures.add(frame.chunk.errorText);
            return output?.enqueue(frame.chunk);
          }
          if (frame.type === "end") {
            output?.close();
            return end();
          }
          answer();
          resolve();
          if (frame.type !== "start") return;
          if (asking && !frame.queued) {
            id = this.#following = this.responding();
            output = this.#build(detach);
          } else {
            detach();
            this.sync(connection);
          }
        },
        fail: (error) => {
          answer();
          end();
          output?.error(new DOMException(error.message, "AbortError")); // the SDK's word for "not a failure"
          reject(error);
          if (!connection.lost && request.type === "send") this.sync(connection);
        },
      });
      if (asking) this.#asking = true;
    });
  }

  #build(cancel: () => void): ReadableStreamDefaultController<UIMessageChunk> {
    let output!: ReadableStreamDefaultController<UIMessageChunk>;
    const stream = new ReadableStream<UIMessageChunk>({
      start(controller) {
        output = controller;
      },
      cancel,
    });
    // A resume would cut off the stream before it, which may still have data parts and its finish to report.
    const build = async () => {
      const builder = this.builder();
      builder.messages = builder.messages.slice(-1);
      this.#next = stream;
      await builder.resumeStream();
    };
    this.#building = this.#building.then(build, build);
    return output;
  }
}
