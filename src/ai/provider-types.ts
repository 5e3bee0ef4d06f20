import type { wrapLanguageModel } from "ai";

// Reached through `ai`, so that they always match the version that the app installed.
export type Model = ReturnType<typeof wrapLanguageModel>;
export type ModelParams = Parameters<Model["doStream"]>[0];
export type Prompt = ModelParams["prompt"];
export type PromptMessage = Prompt[number];
export type PromptPart = Exclude<PromptMessage["content"], string>[number];
export type GenerateResult = Awaited<ReturnType<Model["doGenerate"]>>;
export type StreamResult = Awaited<ReturnType<Model["doStream"]>>;
export type StreamPart = StreamResult["stream"] extends ReadableStream<infer Part> ? Part : never;
