import type { UIMessage } from "ai";
import type { TranscriptChange } from "../history/changes.ts";

export interface TranscriptPage {
  /** Oldest first. */
  messages: UIMessage[];
  /** Leads to the page before this one. */
  nextCursor?: string | null;
  /** As it was saved. Only that subject's tokens may open the chat by their `agents` scope. */
  owner?: string | null;
  /** As it was saved. No other tenant may then open the chat. */
  tenant?: string | null;
  /** As it was saved. No other agent that shares the storage may then open the chat. */
  agent?: string;
}

/** A copy of an agent's transcripts in your own database. */
export interface TranscriptStorage {
  /** The newest `limit` messages or fewer, or the page at `cursor`. For a chat that it does not have, none. */
  load(request: {
    chatId: string;
    agent: string;
    limit: number;
    cursor?: string;
    signal?: AbortSignal;
  }): Promise<TranscriptPage>;
  /**
   * Makes the changes in order. It may be given the same ones again, and must ignore one that names a message which it
   * does not have. If it throws, it is called again later, and a message that it keeps refusing is set aside.
   * `erased` marks the last call for a chat that has been erased.
   */
  save(request: {
    chatId: string;
    agent: string;
    owner: string | null;
    tenant?: string;
    changes: TranscriptChange[];
    erased: boolean;
    /** Aborted when Stint has given up waiting. Make no change after that: it could land after later ones. */
    signal?: AbortSignal;
  }): Promise<void>;
}
