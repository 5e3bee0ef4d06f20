import { clock, within } from "../../platform/clock.ts";
import { report } from "../../platform/env.ts";
import type { Host } from "../../platform/host.ts";
import { InOrder } from "../../platform/in-order.ts";
import type { Dispatcher, Envelope } from "../../platform/outbox.ts";
import { Tracer } from "../../traces/tracer.ts";
import { agents } from "../definition.ts";
import { subjectOf, type TranscriptChange } from "../history/changes.ts";
import type { Transcript } from "../history/transcript.ts";
import type { ChatIdentity } from "../state.ts";
import { ERASURE, readTrouble, SAVES, type SaveMessage, saveChange, type Trouble, writeTrouble } from "./copying.ts";
import type { TranscriptStorage } from "./port.ts";

const RETRIES = "unsaved";
const SAVE_LIMIT_MS = 30_000;
/** How many failures in a row are taken for a passing fault. They span about 4 s. */
const PATIENCE = 3;

type Save = Parameters<TranscriptStorage["save"]>[0];

interface CopiedChat {
  state: ChatIdentity & { source: string };
  transcript: Transcript;
}

/**
 * Takes a chat's changes to its agent's storage, in order. A storage that is down is waited for. A message that it
 * refuses while it is up is set aside, so that later changes and the erasure get through, and is offered again from the
 * transcript until it is taken. Health names the chat meanwhile.
 */
export class Copier {
  /** So that a message that is offered again cannot land after the erasure. */
  readonly #calls = new InOrder();

  readonly dispatchers: Record<string, Dispatcher> = {
    [SAVES]: {
      delayMs: 200,
      deliver: (_lane, envelopes, failures) => this.#calls.run(() => this.#deliver(savesIn(envelopes), failures)),
    },
    [RETRIES]: {
      delayMs: 30_000,
      deliver: (_lane, _envelopes, failures) => this.#calls.run(() => this.#offerAgain(failures)),
    },
  };

  constructor(
    private readonly id: string,
    private readonly host: () => Host,
    /** Undefined once it is erased. */
    private readonly chat: () => CopiedChat | undefined,
  ) {}

  async #deliver(saves: Save[], failures: number): Promise<void> {
    const refused = new Set<TranscriptChange>();
    try {
      for (const save of saves)
        await send(save).catch((error) => (failures < PATIENCE ? Promise.reject(error) : this.#sift(save, refused)));
    } catch (error) {
      if (failures >= PATIENCE) this.#store({ blocked: true });
      throw error;
    }
    this.#settle(
      saves.flatMap(({ changes }) => changes),
      refused,
    );
    this.#store({ blocked: false });
  }

  /** Finds the changes that the storage refuses, and makes the rest. Throws if it is down. */
  async #sift(save: Save, refused: Set<TranscriptChange>): Promise<void> {
    if (save.erased) return send(save);
    try {
      // A storage must ignore an id that it does not have, so this fails only if everything does.
      await send({ ...save, changes: [{ op: "remove", id: crypto.randomUUID() }] });
    } catch (error) {
      if (this.chat()) throw error;
      // The erasure need not wait for changes that it would undo.
      if (agents().find(save.agent)) await send({ ...save, erased: true, changes: [ERASURE] });
      return report(`chat ${this.id} was erased before its storage took all its changes`, error);
    }
    for (const change of save.changes) {
      await send({ ...save, changes: [change] }).catch((error) => {
        // Skipping a removal would leave in the copy what someone has deleted.
        if (change.op !== "put" && this.chat() && !this.#unsaved().has(subjectOf(change))) throw error;
        refused.add(change);
        report(`the storage of chat ${this.id} refused to ${change.op} message ${subjectOf(change)}`, error);
      });
    }
  }

  /** Offers one message at each attempt, in turn. It throws while any is left, so the outbox calls it again. */
  async #offerAgain(failures: number): Promise<void> {
    const chat = this.chat();
    const unsaved = this.#stillIn(this.#unsaved());
    const next = unsaved[failures % unsaved.length];
    const message = next && chat?.transcript.at(next.position);
    if (!chat || !message) return;
    const { id: chatId, agent, owner, tenant } = chat.state;
    const changes: TranscriptChange[] = [{ op: "put", message }];
    await send({ chatId, agent, owner, tenant, erased: false, changes });
    this.#settle(changes, new Set());
  }

  /** A storage adds a late message at the end, and ignores a cut after one that it lacks. Either calls for a new copy. */
  #settle(changes: TranscriptChange[], refused: Set<TranscriptChange>): void {
    const ids = this.#unsaved();
    let disordered = false;
    for (const change of changes) {
      if (change.op === "put" && refused.has(change)) ids.add(change.message.id);
      else disordered ||= ids.has(subjectOf(change));
    }
    if (ids.size === 0) return;
    const unsaved = this.#stillIn(ids);
    this.host().commit(() => {
      if (disordered && unsaved[0]) this.#copyAgain(unsaved[0].position);
      this.#store({ unsaved: disordered ? [] : unsaved.map(({ id }) => id) });
    });
  }

  /** What is refused again is set aside again. */
  #copyAgain(start: number): void {
    const { state, transcript } = this.chat() as CopiedChat;
    saveChange(this.host(), state, { op: "truncate", afterId: transcript.page(start, 1).data[0]?.id ?? null });
    for (let position = start; position < transcript.end; position++) {
      const message = transcript.at(position);
      if (message) saveChange(this.host(), state, { op: "put", message });
    }
  }

  #unsaved(): Set<string | null> {
    return new Set(readTrouble(this.host()).unsaved);
  }

  /** Those that the transcript still has, oldest first. */
  #stillIn(ids: Set<string | null>): { id: string; position: number }[] {
    const found = [...ids].flatMap((id) => {
      const position = id === null ? undefined : this.chat()?.transcript.find(id)?.position;
      return id === null || position === undefined ? [] : [{ id, position }];
    });
    return found.sort((a, b) => a.position - b.position);
  }

  #store(change: Partial<Trouble>): void {
    const host = this.host();
    const before = readTrouble(host);
    const after = { ...before, ...change };
    if (JSON.stringify(after) === JSON.stringify(before)) return;
    host.commit(() => {
      writeTrouble(host, after);
      if (before.unsaved.length === 0 && after.unsaved.length > 0) host.outbox.post(RETRIES, { message: null });
      if (isStuck(after) === isStuck(before)) return;
      const now = clock.now();
      // An erased chat's source has a tombstone, which would turn away the event that its erasure is stuck.
      const row = { id: this.id, source: this.chat()?.state.source ?? "", since: isStuck(after) ? now : null };
      Tracer.of(host).record({ table: "stuckChats", row: { ...row, revision: now * 2 + Number(row.since === null) } });
    });
  }
}

function isStuck({ blocked, unsaved }: Trouble): boolean {
  return blocked || unsaved.length > 0;
}

function savesIn(envelopes: Envelope[]): Save[] {
  const saves: Save[] = [];
  for (const { chat, change } of envelopes.map(({ message }) => message as SaveMessage)) {
    const last = saves.at(-1);
    if (last && !last.erased && !chat.erased) last.changes.push(change);
    else saves.push({ ...chat, changes: [change] });
  }
  return saves;
}

function send(save: Save): Promise<void> {
  return within(SAVE_LIMIT_MS, async (signal) =>
    agents()
      .get(save.agent)
      .storage?.save({ ...save, signal }),
  );
}
