import { quote, StintError } from "../engine/stint-error.ts";

/** The app's agents, tasks, prompts or evals, by id. */
export class Registry<Definition extends { id: string }> {
  readonly #definitions = new Map<string, Definition>();

  constructor(
    private readonly what: "agent" | "task" | "prompt" | "eval",
    definitions: Definition[],
  ) {
    for (const definition of definitions) {
      if (this.#definitions.has(definition.id)) {
        const message = `createApp lists two ${what}s with the id ${quote(definition.id)}. Rename one, or list it once.`;
        throw new StintError("invalid_definition", message);
      }
      this.#definitions.set(definition.id, definition);
    }
  }

  all(): Definition[] {
    return [...this.#definitions.values()];
  }

  find(id: string): Definition | undefined {
    return this.#definitions.get(id);
  }

  get(id: string): Definition {
    const definition = this.find(id);
    if (definition) return definition;
    const known = [...this.#definitions.keys()].slice(0, 50).join(", ") || "none";
    throw new StintError(
      `unknown_${this.what}`,
      `There is no ${this.what} ${quote(String(id))}. Check the id, or list it in createApp({ ${this.what}s }). This app has: ${known}.`,
    );
  }
}
