import type { Capability } from "../capability/capability.ts";
import { PromptBook } from "./book.ts";
import { recordPrompts } from "./cache.ts";
import { appPrompts } from "./definition.ts";
import { promptOperations } from "./operations.ts";

export const promptCapability: Capability = {
  name: "prompts",
  settings: [appPrompts],
  operations: { prompts: promptOperations },
  objects: { prompts: PromptBook },
  onStart: recordPrompts,
  onCron: recordPrompts,
};
