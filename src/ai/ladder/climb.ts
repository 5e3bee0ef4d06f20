import { isDeepEqualData } from "ai";
import type { Prompt } from "../provider-types.ts";
import { fileId, filesIn, type Message, partsOf, unansweredFrom } from "./parts.ts";
import { conversationOf, markAtEnd, messageId, type Repairs, repair } from "./repairs.ts";
import { weigh } from "./shorten.ts";

/** Every current model takes this much, so a shorter history does not explain an error that names no cause. */
const SURELY_FITS = 32_000;
const MAX_REMEMBERED = 200;

/** How far a request has climbed: its rung, and the tokens that it has been cut to. */
export type Height = { rung: number; tokens?: number };

export const GROUND: Height = { rung: 0 };

/** What the provider said. It only decides where to look first. */
export type Complaint = "too-long" | "refused" | "unexplained";

/**
 * The ways to send one prompt to a model that refuses it, from the least loss to the most. It does not matter which
 * rule the history broke. With `verbatim`, what the caller wrote and attached is never cut or left out: a task must
 * not answer from half of its input.
 */
export class Ladder {
  constructor(
    private readonly prompt: Prompt,
    private readonly remembered: Repairs | undefined,
    private readonly options: { verbatim: boolean },
  ) {}

  /** The request at a height, and the repairs to remember if it is taken. */
  at({ rung, tokens }: Height): { prompt: Prompt; leftOut: string[]; repairs?: Repairs } {
    const { prompt, remembered, options } = this;
    if (rung === 0) return remembered ? repair(prompt, remembered, options) : { prompt, leftOut: [] };
    const shorter = tokens !== undefined && { shorter: { ...markAtEnd(conversationOf(prompt)), tokens } };
    const repairs = { ...remembered, ...this.#rungs()[rung], ...shorter };
    return { ...repair(prompt, repairs, options), repairs };
  }

  /** The next height at which the request is one that has not been refused. */
  above(height: Height, complaint: Complaint): Height | undefined {
    const refused = this.at(height).prompt;
    const size = weigh(conversationOf(refused));
    const shorter = (share: number) => {
      const next = {
        rung: Math.max(height.rung, 1),
        tokens: Math.round(Math.min(size, height.tokens ?? size) * share),
      };
      return weigh(conversationOf(this.at(next).prompt)) < size * 0.98 || !height.tokens ? next : undefined;
    };
    const differs = (next: Height | undefined) =>
      next && !isDeepEqualData(this.at(next).prompt, refused) ? next : undefined;

    const halved = complaint === "too-long" && differs(shorter(1 / 2));
    if (halved) return halved;
    const hasFiles = conversationOf(refused).some((message) => partsOf(message).flatMap(filesIn).length > 0);
    if (complaint === "unexplained" && !hasFiles && size < SURELY_FITS) return undefined;

    const tried: Prompt[] = [];
    for (const rung of this.#rungs().keys()) {
      const { prompt } = this.at({ ...height, rung });
      if (rung > height.rung && !tried.some((other) => isDeepEqualData(other, prompt))) return { ...height, rung };
      tried.push(prompt);
    }
    return this.options.verbatim ? undefined : differs(shorter(1 / 4));
  }

  #rungs(): Repairs[] {
    const messages = conversationOf(this.prompt);
    const mark = markAtEnd(messages);
    const unsigned = { unsigned: mark };
    const plain = { ...unsigned, plain: mark };
    if (this.options.verbatim) return [{}, unsigned, plain];

    const adding = (ids: string[], known: string[] = []) => [...new Set([...known, ...ids])].slice(-MAX_REMEMBERED);
    const filesOf = (some: Message[]) => ({
      files: adding(some.flatMap(partsOf).flatMap(filesIn).map(fileId), this.remembered?.files),
    });
    // The model took what came before its last answer, so the cause is most likely in what came after.
    const fresh = unansweredFrom(messages);
    const without = (some: Message[]) => ({ messages: adding(some.map(messageId), this.remembered?.messages) });
    const unanswered = messages.slice(fresh, -1);
    const withoutUnanswered = without(unanswered.filter(({ role }) => role === "user"));
    return [
      {},
      unsigned,
      { ...unsigned, ...filesOf(messages.slice(fresh)) },
      { ...unsigned, ...filesOf(messages.slice(0, fresh)) },
      { ...unsigned, ...withoutUnanswered },
      plain,
      { ...plain, ...without(unanswered) },
      { ...plain, ...filesOf(messages), ...without(unanswered) },
    ];
  }
}
