export type { ResolvedPrompt } from "../ai/with-prompt.ts";
export { prompts } from "./operations.ts";
export type { Prompt } from "./prompt.ts";
