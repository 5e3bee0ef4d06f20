export type { ResolvedPrompt } from "../ai/with-prompt.ts";
export { prompts } from "./api.ts";
export type { Prompt } from "./prompt.ts";
