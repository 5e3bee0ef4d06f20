/** What `createApp` takes for prompts. */
export interface PromptAppOptions {
  prompts?: unknown[];
  models?: unknown;
}

export function configurePrompts(_options: PromptAppOptions): void {}
