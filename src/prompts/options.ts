import { type ModelRegistry, setModelRegistry } from "../ai/named-models.ts";
import { StintError } from "../engine/stint-error.ts";
import { setPrompts } from "./definition.ts";
import { promptOptions } from "./prompt.ts";

/** What `createApp` takes for prompts. */
export interface PromptAppOptions {
  prompts?: { readonly id: string; resolve: unknown }[];
  /** An AI SDK provider registry. It resolves names such as "openai:gpt-5", in prompts and in Stint's model calls. */
  models?: ModelRegistry;
}

export function configurePrompts({ prompts = [], models }: PromptAppOptions): void {
  if (!Array.isArray(prompts)) {
    throw new StintError("invalid_definition", "createApp's `prompts` is not a list. Write prompts: [myPrompt].");
  }
  setModelRegistry(models);
  setPrompts(prompts.map(promptOptions));
}
