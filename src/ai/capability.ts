import type { Capability } from "../capability/capability.ts";
import { type ModelRegistry, modelRegistry } from "./named-models.ts";
import { type ModelPrice, ownPrices } from "./prices.ts";

export interface ModelOptions {
  /** An AI SDK provider registry. It resolves names such as "openai:gpt-5", in prompts and in Stint's model calls. */
  models?: ModelRegistry;
  /** Your own rates, by "model" or "provider:model". They come before the catalogue's. */
  prices?: Record<string, ModelPrice>;
}

export const modelCapability: Capability = { name: "models", settings: [modelRegistry, ownPrices] };
