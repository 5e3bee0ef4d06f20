import { quote, StintError } from "../engine/stint-error.ts";
import { clock, within } from "../platform/clock.ts";
import { report } from "../platform/env.ts";
import { mapFew } from "../platform/in-order.ts";
import type { Body } from "./body.ts";
import { appPrompts, checkFit, type PromptDefinition } from "./definition.ts";
import type { Version } from "./schema.ts";
import { type ActiveVersions, codeOf, storeOf } from "./store.ts";
import { parseTemplate, type Template } from "./template.ts";

const REFRESH_AFTER_MS = 5000;
const MAX_AGE_MS = 10_000;
const PATIENCE_MS = 1500;
const MAX_PINNED = 8;

/** A version, ready to fill in. Its number is 0 for the code's, until the store has been reached. */
export interface Ready {
  version: number;
  body: Body;
  template: Template;
}

export interface Known {
  code: Ready;
  /** Left out if this deployment cannot serve it. */
  override?: Ready & { percentage: number };
}

/**
 * What this isolate knows of one prompt. It holds data only: a promise would belong to the request that made it, and
 * a timer would keep an object awake. So it is refreshed by use, and a caller that finds it too old asks for itself.
 */
class Cache {
  #known: Known;
  /** When the last question that was answered, or given up on, was put. What was saved before then is known. */
  #checkedAt = Number.NEGATIVE_INFINITY;
  #askedAt = Number.NEGATIVE_INFINITY;
  /** Questions are numbered, so that a late answer does not replace a newer one. */
  #asked = 0;
  #answered = 0;
  #unfit: number | undefined;
  readonly #pinned = new Map<number, Ready>();

  constructor(private readonly prompt: PromptDefinition) {
    this.#known = { code: { version: 0, body: prompt.body, template: prompt.template } };
  }

  get numbered(): boolean {
    return this.#answered > 0;
  }

  async current(): Promise<Known> {
    const now = clock.now();
    if (now - this.#checkedAt >= MAX_AGE_MS) await this.refresh();
    // If the request ends first and this is cut off, the age limit still holds.
    else if (now - this.#askedAt >= REFRESH_AFTER_MS) void this.refresh();
    return this.#known;
  }

  /** Never throws. A failure counts as a check, so that an outage does not stall every call. */
  async refresh(): Promise<void> {
    const { prompt } = this;
    const [number, askedAt] = [++this.#asked, clock.now()];
    this.#askedAt = askedAt;
    try {
      await within(PATIENCE_MS, async () => this.#learn(await storeOf(prompt).standing(codeOf(prompt)), number));
    } catch (error) {
      report(`could not read the prompt ${quote(prompt.id)}, so its last known version serves`, error);
    }
    this.#checkedAt = Math.max(this.#checkedAt, askedAt);
  }

  /** What this isolate has just saved, it serves at once. */
  saved(active: ActiveVersions): void {
    this.#learn(active, ++this.#asked);
  }

  /** No other version will do, so an outage is an error here. */
  async pinned(number: number): Promise<Ready> {
    const { prompt } = this;
    const kept = this.#pinned.get(number);
    if (kept) return kept;
    const reading = storeOf(prompt).version(codeOf(prompt), number);
    const { body } = await reading.catch((cause) => {
      if (cause instanceof StintError) throw cause;
      const message = `Version ${number} of the prompt ${quote(prompt.id)} could not be read. Try again shortly.`;
      throw new StintError("unavailable", message, { cause });
    });
    const ready = { version: number, body, template: parseTemplate(body.content) };
    if (this.#pinned.size >= MAX_PINNED) this.#pinned.clear();
    this.#pinned.set(number, ready);
    return ready;
  }

  #learn({ code, override }: ActiveVersions, number: number): void {
    if (number < this.#answered) return;
    this.#answered = number;
    const ready = override && this.#ready(override.version);
    this.#known = {
      code: { ...this.#known.code, version: code.version },
      ...(ready && { override: { ...ready, percentage: override.percentage } }),
    };
  }

  #ready({ version, body }: Version): Ready | undefined {
    if (version === this.#known.override?.version) return this.#known.override;
    if (version === this.#unfit) return undefined;
    try {
      return { version, body, template: checkFit(this.prompt, body) };
    } catch (error) {
      this.#unfit = version;
      report(`the override of the prompt ${quote(this.prompt.id)} does not fit this deploy, and is ignored`, error);
      return undefined;
    }
  }
}

const caches = new WeakMap<PromptDefinition, Cache>();

export function cacheOf(prompt: PromptDefinition): Cache {
  const cache = caches.get(prompt) ?? new Cache(prompt);
  caches.set(prompt, cache);
  return cache;
}

/** Gives this deployment's prompts their versions, ahead of their first use. Never throws, and asks once in an isolate. */
export async function recordPrompts(): Promise<void> {
  const unnumbered = appPrompts()
    .all()
    .map(cacheOf)
    .filter(({ numbered }) => !numbered);
  await mapFew(unnumbered, (cache) => cache.refresh());
}
