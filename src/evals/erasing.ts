import { belongsTo, type Whose } from "../capability/erasure.ts";
import { ownedAmong } from "../traces/owned.ts";
import type { Case } from "./cases.ts";
import type { TrialDetail } from "./resources.ts";

/** What a report shows in place of an erased case. */
export const ERASED = "[erased]";

export function blanked({ error, scores }: TrialDetail): TrialDetail {
  const figures = scores.map((score) => ({ ...score, reason: null, error: score.error && ERASED }));
  return { runId: null, output: ERASED, toolCalls: [], error: error && ERASED, scores: figures };
}

/** Gives a test for the cases that were saved from their work, or that act as them. */
export async function casesOf(whose: Whose, cases: Case[]): Promise<(item: Case) => boolean> {
  const sourceOf = ({ metadata }: Case) => metadata?.chatId ?? metadata?.runId;
  // A case that does not say whose it is may still name a chat or run that does.
  const unmarked = cases.filter(({ metadata }) => !metadata?.savedFrom).map(sourceOf);
  const owned = await ownedAmong(whose, [...new Set(unmarked.filter((id) => typeof id === "string"))]);
  return (item) =>
    belongsTo(whose, Object(item.metadata?.savedFrom)) ||
    belongsTo(whose, item.auth ?? {}) ||
    (!item.metadata?.savedFrom && owned.has(sourceOf(item) as string));
}
