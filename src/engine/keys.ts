import type { Entry } from "./journal.ts";
import type { Path } from "./path.ts";
import { quote, StintError } from "./stint-error.ts";

/** Gives each call of one pass its key: the explicit one, or its name and a count of that name. */
export class Keys {
  readonly #taken = new Set<string>();
  readonly #counts = new Map<string, number>();

  constructor(
    private readonly entries: ReadonlyMap<string, Entry>,
    private readonly path: Path,
  ) {}

  get size(): number {
    return this.#taken.size;
  }

  /** `was` lists its former names or keys. One is used only where the journal has it, so new work takes the new name. */
  take(name: string, explicit?: string, was: string[] = []): string {
    let choice = explicit === undefined ? this.#next(name) : this.#exactly(explicit);
    for (const former of was.flatMap((old) => [this.#next(old), this.#exactly(old)])) {
      if (!this.#taken.has(former.key) && this.#askedAfter(former.key) < this.#askedAfter(choice.key)) choice = former;
    }
    const { key, counted } = choice;
    if (counted !== undefined) this.#counts.set(counted, (this.#counts.get(counted) ?? 0) + 1);
    if (this.#taken.has(key))
      throw new StintError("invalid_call", `The key ${quote(key)} is used twice. Give each durable call its own key.`);
    this.#taken.add(key);
    return key;
  }

  #next(name: string): { key: string; counted?: string } {
    const counted = name.toWellFormed();
    return { ...this.#exactly(`${counted}#${this.#counts.get(counted) ?? 0}`), counted };
  }

  #exactly(key: string): { key: string; counted?: string } {
    // Half of a surrogate pair would not come back from storage as it went in.
    return { key: this.path.current(key.toWellFormed()) };
  }

  #askedAfter(key: string): number {
    const entry = this.entries.get(key);
    return entry ? (entry.askedAfter ?? -1) : Number.POSITIVE_INFINITY;
  }
}
