import { env } from "cloudflare:workers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";

/** The scripted model, under a name that has a price, so that Stint pays for looking it up. */
export const model = () => createOpenAICompatible({ name: "openai", baseURL: env.MODEL_URL })("gpt-5-mini");
