import { env } from "cloudflare:workers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { step } from "stint";

/** The scripted model for a scope, reached through a real provider package. */
export function model(scope) {
  return createOpenAICompatible({ name: "scripted", baseURL: env.WORLD, apiKey: env.PROVIDER_API_KEY })(scope);
}

/** A side effect, which the world writes in its ledger. */
export async function effect(scope, name, details = {}, signal = undefined) {
  const body = JSON.stringify({ scope, name, ...details });
  const response = await fetch(`${env.WORLD}/effect`, { method: "POST", body, signal });
  const result = await response.json();
  if (!response.ok) throw new Error(result);
  return result;
}

/** The steps whose signals have been aborted. */
export const aborts = [];

/** A step whose body is a side effect. */
export function act(scope, name, options = undefined, details = {}) {
  const body = ({ attempt, idempotencyKey, signal }) => {
    signal.addEventListener("abort", () => aborts.push(`${scope}/${name}`));
    return effect(scope, name, { attempt, idempotencyKey, ...details }, signal);
  };
  return step(name, body, options);
}

/** A model whose stream is whatever parts the world gives, for what OpenAI's chat format cannot say. */
export function partsModel(scope) {
  const doStream = async ({ prompt }) => ({ stream: ReadableStream.from(await effect(scope, "model", { prompt })) });
  return { specificationVersion: "v4", provider: "parts", modelId: scope, supportedUrls: {}, doStream };
}
