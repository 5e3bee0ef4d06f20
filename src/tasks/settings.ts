import type { Place } from "../platform/owner.ts";
import type { Hooks } from "./hook-types.ts";

/** What `createApp` was told. It is module state because the runtime, not the app, constructs the objects. */
export const settings: {
  runOn?: Place;
  hooks: Hooks;
  retentionMs: number;
  publicUrl?: string;
  basePath: string;
  hasDashboard?: boolean;
} = { hooks: {}, retentionMs: 0, basePath: "" };
