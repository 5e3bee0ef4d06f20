import { env } from "cloudflare:workers";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModel } from "ai";
import { createWorkersAI } from "workers-ai-provider";
import { offlineModel } from "./offline-model.ts";

interface Settings {
  MODEL?: string;
  OPENAI_COMPATIBLE_URL?: string;
  OPENAI_COMPATIBLE_API_KEY?: string;
  OPENAI_API_KEY?: string;
  ANTHROPIC_API_KEY?: string;
  AI?: Ai;
}

/** A cap needs a price. These made-up ones are for models that the catalogue cannot know: put in your server's own. */
export function standInPrices() {
  const rates = { input: 1, output: 4 };
  return { "offline:scripted": rates, [`compatible:${(env as Settings).MODEL}`]: rates };
}

/** The first provider that is configured, else the offline script. */
export function chooseModel(): { model: LanguageModel; label: string; offline: boolean } {
  const settings = env as Settings;
  const from = (name: string, provider: (id: string) => LanguageModel, fallback?: string) => {
    const id = settings.MODEL || fallback;
    if (!id) throw new Error("OPENAI_COMPATIBLE_URL is set, so set MODEL too, to the name of a model that it serves.");
    return { model: provider(id), label: `${name} · ${id}`, offline: false };
  };

  if (settings.OPENAI_COMPATIBLE_URL) {
    const options = {
      name: "compatible",
      baseURL: settings.OPENAI_COMPATIBLE_URL,
      apiKey: settings.OPENAI_COMPATIBLE_API_KEY,
    };
    return from("OpenAI-compatible", createOpenAICompatible({ ...options, includeUsage: true }));
  }
  if (settings.OPENAI_API_KEY) return from("OpenAI", createOpenAI({ apiKey: settings.OPENAI_API_KEY }), "gpt-5-mini");
  if (settings.ANTHROPIC_API_KEY) {
    return from("Anthropic", createAnthropic({ apiKey: settings.ANTHROPIC_API_KEY }), "claude-haiku-4-5");
  }
  if (settings.AI)
    return from("Workers AI", createWorkersAI({ binding: settings.AI }), "@cf/moonshotai/kimi-k2.7-code");
  return { model: offlineModel, label: "Offline scripted model", offline: true };
}
