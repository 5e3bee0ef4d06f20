"use client";

export { type RunState, type TaskState, useRun, useTask } from "./use-run.ts";
export { type StintChat, type UseStintChatOptions, useStintChat } from "./use-stint-chat.ts";
