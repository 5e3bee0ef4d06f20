import { calcPrice, findProvider } from "@pydantic/genai-prices";
import { z } from "zod";
import { StintError } from "../engine/stint-error.ts";
import { describeIssues } from "../platform/input.ts";

const rate = z.number().min(0);
const price = z.strictObject({
  input: rate,
  output: rate.optional(),
  cachedInput: rate.optional(),
  cacheWrite: rate.optional(),
});

/** US dollars for a million tokens. The two cache rates default to `input`, and `output` to 0. */
export type ModelPrice = z.infer<typeof price>;

/** As in OpenTelemetry, the cached tokens are among the input, and the reasoning tokens among the output. */
export interface Tokens {
  input?: number;
  cacheRead?: number;
  cacheWrite?: number;
  output?: number;
  reasoning?: number;
}

export interface Bill {
  provider: string;
  /** The model that was asked for, and then the one that answered, if the provider said. */
  models: string[];
  tokens: Tokens;
  serviceTier?: string;
}

/** The AI SDK's names for providers that the catalogue knows by another. */
const CATALOGUE_NAMES: Record<string, string> = {
  "amazon-bedrock": "aws",
  workersai: "cloudflare",
  togetherai: "together",
};

let ownPrices = new Map<string, ModelPrice>();

export function setPrices(given: Record<string, ModelPrice> = {}): void {
  const { data, error } = z.record(z.string(), price).safeParse(given);
  if (error) {
    const message = `prices takes dollars for a million tokens, as { "my-model": { input: 1, output: 4 } }. Fix ${describeIssues(error.issues)}`;
    throw new StintError("invalid_definition", message);
  }
  ownPrices = new Map(Object.entries(data).map(([name, rates]) => [name.replaceAll(" ", "").toLowerCase(), rates]));
}

/** In US dollars. Null if the price or the usage is unknown. */
export function costOf(bill: Bill, at: number): number | null {
  if (bill.tokens.input === undefined && bill.tokens.output === undefined) return null;
  const names = bill.models.flatMap((model) => [`${bill.provider}:${model}`, model]);
  const own = names.map((name) => ownPrices.get(name.toLowerCase())).find(Boolean);
  if (own) return atRates(own, bill.tokens);
  try {
    return bill.models.reduceRight<number | null>((cost, model) => cost ?? fromCatalogue(bill, model, at), null);
  } catch {
    return null; // it refuses counts that do not add up
  }
}

function atRates(rates: ModelPrice, { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 }: Tokens): number {
  const uncached = Math.max(input - cacheRead - cacheWrite, 0) * rates.input;
  const cached = cacheRead * (rates.cachedInput ?? rates.input) + cacheWrite * (rates.cacheWrite ?? rates.input);
  return (uncached + cached + output * (rates.output ?? 0)) / 1e6;
}

function fromCatalogue({ provider, tokens, serviceTier }: Bill, model: string, at: number): number | null {
  const known = (name: string) => findProvider({ providerId: CATALOGUE_NAMES[name] ?? name })?.id;
  // A gateway or a proxy is not in the catalogue, and names its models "openai/gpt-5" or just "gpt-5".
  const [, maker = "", bare = model] = known(provider) ? [] : (/^([^/]+)\/(.+)$/.exec(model) ?? []);
  const usage = {
    input_tokens: tokens.input,
    output_tokens: tokens.output,
    cache_read_tokens: tokens.cacheRead,
    cache_write_tokens: tokens.cacheWrite,
  };
  const found = calcPrice(usage, bare, {
    providerId: known(maker || provider),
    timestamp: new Date(at),
    ...(serviceTier && { priceContext: { service_tier: serviceTier } }),
  });
  // It lists some models with no rates, and would put those at 0.
  return found?.model_price.input_mtok === undefined ? null : found.total_price;
}
