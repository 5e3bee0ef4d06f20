import { calcPrice, findProvider, type MatchLogic, type PriceCalculation } from "@pydantic/genai-prices";

/** As in OpenTelemetry, the cached tokens are among the input, and the reasoning tokens among the output. */
export interface Tokens {
  input?: number;
  cacheRead?: number;
  cacheWrite?: number;
  output?: number;
  reasoning?: number;
}

/** The AI SDK's names for providers that the catalogue knows by another. */
const CATALOGUE_NAMES = new Map([
  ["workersai", "cloudflare"],
  ["togetherai", "together"],
]);

/** What may follow a listed name without making it another model: dates, revisions, and a fine-tune's id. */
const SAME_RATES = /^([-@:]?(\d{2,}(?!\d)|v\d:\d|latest|preview|exp|customtools))*$/;
const FINE_TUNE = /^ft:|\.ft-/;
/** Tiers that have rates of their own. */
const SPECIAL_TIER = /flex|priority|fast|batch/i;

/** The catalogue's id for one of the AI SDK's providers. A gateway or a proxy has none. */
export function catalogueId(provider: string): string | undefined {
  return findProvider({ providerId: CATALOGUE_NAMES.get(provider) ?? provider })?.id;
}

/** The catalogue's id for whoever makes the model, if its name tells. */
export function makerOf(model: string): string | undefined {
  const [, maker, bare = model] = /^([^/]+)\/(.+)$/.exec(model) ?? [];
  return (maker && catalogueId(maker)) || findProvider({ modelId: bare })?.id;
}

/** In US dollars. Null unless the catalogue has rates for this very model, on this tier. */
export function listPrice(
  { provider, model, tokens, serviceTier }: { provider: string; model: string; tokens: Tokens; serviceTier?: string },
  at: number,
): number | null {
  const direct = catalogueId(provider);
  const providerId = direct ?? makerOf(model);
  // A gateway names its models "openai/gpt-5", and writes "5.1" where Anthropic writes "5-1".
  const name = (direct ? model : model.replace(/^[^/]+\//, "")).toLowerCase();
  const usage = {
    input_tokens: tokens.input,
    output_tokens: tokens.output,
    cache_read_tokens: tokens.cacheRead,
    cache_write_tokens: tokens.cacheWrite,
  };
  const options = {
    providerId,
    timestamp: new Date(at),
    priceContext: serviceTier ? { service_tier: serviceTier } : {},
  };
  try {
    for (const spelling of new Set([name, name.replaceAll(".", "-")])) {
      const found = providerId && calcPrice(usage, spelling, options as Parameters<typeof calcPrice>[2]);
      if (found && isExact(found.model.match, spelling) && hasRates(found, serviceTier)) return found.total_price;
    }
  } catch {
    // It refuses counts that do not add up.
  }
  return null;
}

/** The catalogue matches many names by their start, which would price "claude-opus-5.5-fast" as "claude-opus-5.5". */
function isExact(match: MatchLogic, name: string): boolean {
  const rests = restsAfter(match, name);
  return rests.length === 0 || FINE_TUNE.test(name) || rests.some((rest) => SAME_RATES.test(rest));
}

/** For each of these rules that fits the name, what the name has left after it. */
function restsAfter(rule: MatchLogic, name: string): string[] {
  if ("or" in rule || "and" in rule) return ("or" in rule ? rule.or : rule.and).flatMap((one) => restsAfter(one, name));
  if ("equals" in rule) return rule.equals.toLowerCase() === name ? [""] : [];
  const [text] = "regex" in rule ? (new RegExp(rule.regex).exec(name) ?? []) : Object.values(rule);
  const start = text ? name.indexOf(text.toLowerCase()) : -1;
  return text && start >= 0 ? [name.slice(start + text.length)] : [];
}

/** It would put a model with no rates at 0, and a tier that it does not list at the standard rates. */
function hasRates({ model, model_price, provider }: PriceCalculation, tier = ""): boolean {
  if (model_price.input_mtok === undefined) return false;
  if (!SPECIAL_TIER.test(tier)) return true;
  return provider.models.includes(model) && (model.price_variants ?? []).some(({ when }) => when.service_tier === tier);
}
