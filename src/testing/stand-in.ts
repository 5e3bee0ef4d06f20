import type { LanguageModel } from "ai";

/** Scripted models that were given no id. */
export const unnamed = new WeakSet<object>();

/** A test's model as the app sees it. An unnamed one takes the name of the real one, and so its price. */
export function inPlaceOf(real: LanguageModel, standIn: LanguageModel): LanguageModel {
  if (typeof standIn === "string" || !unnamed.has(standIn)) return standIn;
  const { provider, modelId } = typeof real === "string" ? { provider: "gateway", modelId: real } : real;
  return { ...standIn, provider, modelId };
}
