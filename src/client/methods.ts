import type { Body, CallOptions, Http, OnceOptions, Query, Result, Route } from "./http.ts";
import type { Page, Pages } from "./pages.ts";

/** What an operation takes, whether it is a list, and whether it may be sent again: as it is, or with a key. */
type Trait = "query" | "body" | "pages" | "idempotent" | "keyed";
type Entry = readonly [Route, ...Trait[]];

type Ids<Path> = Path extends `${string}}${infer Rest}`
  ? Rest extends `${string}}${string}`
    ? [id: string, item: string]
    : [id: string]
  : [];

type Rest<Input, Options> = [Input] extends [never]
  ? [call?: Options]
  : Record<never, never> extends Input
    ? [input?: Input, call?: Options]
    : [input: Input, call?: Options];

type Method<R extends Route, Traits> = (
  ...args: [...Ids<R>, ...Rest<Query<R> | Body<R>, "keyed" extends Traits ? OnceOptions : CallOptions>]
) => "pages" extends Traits ? Pages<Extract<Result<R>, Page<unknown>>> : Promise<Result<R>>;

export type Methods<Table extends Record<string, Entry>> = {
  -readonly [Name in keyof Table]: Method<Table[Name][0], Table[Name][number]>;
};

/** A method for each operation. It takes the ids in its route, then its query or body, then the options of the call. */
export function methods<Table extends Record<string, Entry>>(http: Http, table: Table): Methods<Table> {
  const bind =
    ([route, ...traits]: Entry) =>
    (...args: unknown[]) => {
      const ids = Array.from(route.match(/\{/g) ?? [], () => args.shift()) as never;
      const place = traits.find((trait) => trait === "query" || trait === "body");
      const input = (place && (args.shift() ?? {})) as never;
      const options = args[0] as OnceOptions | undefined;
      if (traits.includes("pages")) return http.pages(route as never, ids, input, options);
      const call = { ...options, ...(place && { [place]: input }), repeatable: traits.includes("idempotent") };
      return traits.includes("keyed") ? http.once(route, ids, call) : http.json(route, ids, call);
    };
  return Object.fromEntries(Object.entries(table).map(([name, entry]) => [name, bind(entry)])) as never;
}
