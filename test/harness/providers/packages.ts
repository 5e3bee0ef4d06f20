import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogle } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";

const SETUPS = {
  openai: [createOpenAI, "gpt-5-mini", { openai: { reasoningSummary: "auto" } }],
  "openai-stateless": [createOpenAI, "gpt-5-mini", { openai: { reasoningSummary: "auto", store: false } }],
  anthropic: [createAnthropic, "claude-opus-5-5", { anthropic: { thinking: { type: "adaptive" } } }],
  google: [createGoogle, "gemini-3.5-flash", { google: { thinkingConfig: { includeThoughts: true } } }],
};

export const PACKAGES = Object.keys(SETUPS);

/** A real provider package, pointed at a scope of `Providers`: `{ model, providerOptions }`, to spread into a call. */
export function connect(name, baseURL, fetch) {
  const [create, modelId, providerOptions] = SETUPS[name];
  return { model: create({ baseURL, apiKey: "key", fetch })(modelId), providerOptions };
}
