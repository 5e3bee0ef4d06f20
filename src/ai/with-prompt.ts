import type * as sdk from "ai";
import type { Attributes } from "../engine/journal.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { namedModel } from "./named-models.ts";

type Options = Parameters<typeof sdk.streamText>[0];

export type ModelSettings = sdk.LanguageModelCallOptions & Pick<Options, "providerOptions">;

/** One version of a prompt, filled in. It is plain data, so a step can return it. */
export interface ResolvedPrompt<Model extends string | undefined = string | undefined> {
  id: string;
  /** From 1. It is 0 if the code's version served before the prompt's object could be reached to number it. */
  version: number;
  text: string;
  /** A name in `createApp({ models })`, which Stint's `streamText` and `generateText` take as their `model`. */
  model: Model;
  settings: ModelSettings;
}

/** A call's options, when a prompt may supply its model and its input. */
export type Prompted<Given> = Omit<Given, "model" | "prompt" | "messages"> &
  ((Pick<sdk.Prompt, "prompt"> & { messages?: never }) | (Pick<sdk.Prompt, "messages"> & { prompt?: never })) &
  (
    | {
        /** Supplies the instructions, the model and the settings, and links the call's spans to its version. */
        withPrompt: ResolvedPrompt<string>;
        model?: sdk.LanguageModel;
      }
    | { withPrompt: ResolvedPrompt; model: sdk.LanguageModel }
  );

/** The options as the AI SDK takes them, and the labels for the call's spans. What the call gives itself wins. */
export function applyPrompt<Given extends Options>(
  given: Given & { withPrompt?: ResolvedPrompt },
): { options: Given; labels?: Attributes } {
  const { withPrompt, ...own } = given;
  if (withPrompt === undefined) return { options: { ...own, model: namedModel(given.model) } as Given };
  if (typeof withPrompt?.text !== "string") {
    throw new StintError(
      "invalid_call",
      "withPrompt takes a resolved prompt. Write withPrompt: await prompt.resolve(…).",
    );
  }

  const { id, version, text, settings } = withPrompt;
  const model = given.model ?? withPrompt.model;
  if (model === undefined) {
    throw new StintError(
      "invalid_call",
      `The prompt ${quote(id)} has no model. Give it one, or pass one to this call.`,
    );
  }
  // A model cannot be called with instructions alone.
  const hasInput = given.prompt !== undefined || given.messages !== undefined;
  const input = hasInput ? { instructions: given.system ?? text } : { prompt: text };
  const explicit = Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined));
  return {
    options: { ...settings, ...input, ...explicit, model: namedModel(model) } as Given,
    labels: { "gen_ai.prompt.name": id, "gen_ai.prompt.version": version },
  };
}
