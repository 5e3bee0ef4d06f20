import type { Capability } from "../capability/capability.ts";
import type { SideEffect } from "../capability/hooks.ts";
import type { Json } from "../engine/json.ts";
import type { WorkContext } from "../engine/scope.ts";

/** What an eval changes about the work that it tries. */
export interface Trial {
  /** Its idempotency and debounce keys are apart from everyone else's. */
  id: string;
  /** The version to use, by prompt. */
  prompts?: Record<string, number>;
  /** What a tool gives in place of running, by its name. */
  mocks?: Record<string, Json>;
  /** The tools that the code of an eval mocks. `mocks` comes first. */
  mockedBy?: { definition: string; tools: string[] };
  /** The tools that run for real, unless they are mocked or need approval. */
  liveTools?: string[] | "all";
}

declare module "../platform/context.ts" {
  interface Inherited {
    trial?: Trial;
  }
}

export const EVAL_TASK = "$eval";
export const NOBODY_TO_ASK = "This is an eval, so there is nobody to ask.";

/** Whatever a trial set off beyond its subtasks would know nothing of it, and so run real tools and ask real people. */
function veto(effect: SideEffect, { inherited: { trial }, site }: WorkContext): string | undefined {
  const copy = effect.match(/^be copied by (.+)/)?.[1];
  if (copy && (trial || site.evalId))
    return `The run belongs to an eval or a scorer, and ${copy} would use real tools in place of mocks. Retry it, or start the eval again.`;
  if (!trial) return undefined;
  if (effect === "ask a person") return NOBODY_TO_ASK;
  const fix = effect === "write to a chat" ? "Use the agent through asTool(), or mock" : "Mock";
  return `An eval or a scorer cannot ${effect}. ${fix} the tool that does this.`;
}

/** Keeps an eval's work apart from real traffic. */
export const isolation = {
  veto,
  dimensionsOf: ({ id, task }) => (task === EVAL_TASK ? { evalId: id } : undefined),
  keyNamespace: ({ inherited }) => inherited.trial?.id,
  pinnedPrompt(id, { inherited }) {
    const versions = inherited.trial?.prompts ?? {};
    return Object.hasOwn(versions, id) ? versions[id] : undefined;
  },
} satisfies Partial<Capability>;
