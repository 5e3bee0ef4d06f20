import { clock } from "./clock.ts";
import type { Storage } from "./storage.ts";

const MAX_REMEMBERED = 1000;

/** An object's latest deletions. So it can say that something was deleted, and a late resend cannot bring it back. */
export class Deletions {
  constructor(private readonly storage: Storage) {}

  /** When it was deleted. */
  find(id: string): number | undefined {
    return new Map(this.#all()).get(id);
  }

  /** Call inside a commit. */
  add(id: string): void {
    this.storage.writeJson("deletions", [...this.#all(), [id, clock.now()]].slice(-MAX_REMEMBERED));
  }

  #all(): [id: string, at: number][] {
    return this.storage.readJson("deletions") ?? [];
  }
}
