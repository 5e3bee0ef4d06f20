import { catalogueId, makerOf } from "./catalogue.ts";
import { isSameModel } from "./model-names.ts";

export type ProviderMetadata = Record<string, Record<string, unknown> | undefined>;

/** The parts of it that say who answered, and at what rate. */
interface Known {
  gateway?: {
    cost?: unknown;
    marketCost?: unknown;
    routing?: { modelAttempts?: { canonicalSlug?: string; success?: boolean }[] };
  };
  anthropic?: { usage?: { speed?: string }; iterations?: { type?: string; model?: string }[] | null };
}

/** Who answered a call, which middleware, a gateway or the provider itself may have chosen. */
export interface Answerer {
  provider: string;
  /** Missing if the provider did not say. */
  model?: string;
  serviceTier?: string;
  /** Anthropic's fast mode, which has rates of its own. */
  fast: boolean;
  /** US dollars, by the gateway's own account. */
  charged?: number;
}

export function answererOf(
  asked: { provider: string; model: string },
  { modelId, providerMetadata }: { modelId?: string; providerMetadata?: ProviderMetadata },
): Answerer {
  const { gateway, anthropic }: Known = providerMetadata ?? {};
  // A stream names its model at the start, so only its end tells of a fallback that took over half way.
  const named = [
    listOf(anthropic?.iterations).findLast((iteration) => iteration?.type === "fallback_message")?.model,
    listOf(gateway?.routing?.modelAttempts).findLast((attempt) => attempt?.success)?.canonicalSlug,
    modelId,
  ];
  const model = named.find((name) => name && typeof name === "string");
  const switched = model !== undefined && !isSameModel(asked.model, model);
  const tiers = Object.values(providerMetadata ?? {}).map((metadata) => metadata?.serviceTier);
  return {
    provider: switched ? providerOf(model, asked.provider, Object.keys(providerMetadata ?? {})) : asked.provider,
    model,
    serviceTier: tiers.find((tier) => typeof tier === "string"),
    fast: anthropic?.usage?.speed === "fast",
    // With the team's own provider key the gateway charges 0, and the provider bills the market's price.
    charged: [gateway?.cost, gateway?.marketCost].map(Number).find((cost) => cost > 0 && Number.isFinite(cost)),
  };
}

/** A response does not name its provider, but each provider's package files its metadata under its own name. */
function providerOf(model: string, asked: string, signatures: string[]): string {
  const id = catalogueId(asked);
  // Azure answers for a deployment with the name of its model, through other providers' packages.
  if (id === "azure" || signatures.some((name) => name === asked || (id && catalogueId(name) === id))) return asked;
  if (signatures.includes("gateway")) return "gateway";
  // A proxy serves every maker's models, often through OpenAI's package, so a new name says nothing of where it went.
  if (!id && signatures.every((name) => name === "openai")) return asked;
  return signatures[0] ?? makerOf(model) ?? asked;
}

function listOf<Item>(given: Item[] | null | undefined): (Item | undefined)[] {
  return Array.isArray(given) ? given : [];
}
