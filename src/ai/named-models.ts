import type { LanguageModel } from "ai";
import { asError } from "../engine/errors.ts";
import { cut } from "../engine/json.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { setting } from "../platform/config.ts";

/** An AI SDK provider registry, or one provider. `never`, as a registry's type takes only its own providers' names. */
export interface ModelRegistry {
  languageModel(name: never): LanguageModel;
}

export const modelRegistry = setting(["models"], ({ models }: { models?: ModelRegistry }) => {
  if (models === undefined) return undefined;
  if (typeof models?.languageModel === "function") return (name: string) => models.languageModel(name as never);
  const message = `createApp's \`models\` is not a provider registry. Use createProviderRegistry({ openai }) from "ai".`;
  throw new StintError("invalid_definition", message);
});

export function registeredModel(name: string): LanguageModel {
  const find = modelRegistry();
  try {
    if (find) return find(name);
  } catch (cause) {
    const why = cut(asError(cause).message, 500);
    const message = `The app has no model ${quote(name)}. Check the name, or add it to createApp({ models }). ${why}`;
    throw new StintError("unknown_model", message, { cause });
  }
  const message = `The app has no registry to find the model ${quote(name)} in. Pass one as createApp({ models }).`;
  throw new StintError("unknown_model", message);
}

/** Looks a name up in the registry. One that is not there, and names no provider, is left to the AI SDK's default. */
export function namedModel(model: LanguageModel): LanguageModel {
  if (typeof model !== "string" || !modelRegistry()) return model;
  try {
    return registeredModel(model);
  } catch (error) {
    if (/^[^/]*:/.test(model)) throw error;
    return model;
  }
}
