import { useMemo } from "react";
import { navigate, usePathname, useSearch } from "wouter/use-browser-location";

// The router decodes a URL before it parses it, which would change an id that has a "%" in it. These read it whole.

/** A page's address. Each value is escaped: path`/runs/${id}`. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** The last part of the address. */
export function useId(): string {
  return decodeURIComponent(usePathname().replace(/\/$/, "").split("/").at(-1) ?? "");
}

type Params<Name extends string> = Partial<Record<Name, string>>;

/** State that is kept in the address, so that a view can be reloaded or shared. An empty value is left out. */
export function useParams<Name extends string>(...names: Name[]): [Params<Name>, (changes: Params<Name>) => void] {
  const search = useSearch();
  // biome-ignore lint/correctness/useExhaustiveDependencies: a caller always gives the same names
  const params = useMemo(() => {
    const given = new URLSearchParams(search);
    return Object.fromEntries(names.map((name) => [name, given.get(name) || undefined])) as Params<Name>;
  }, [search]);
  return [params, setParams];
}

function setParams(changes: Params<string>): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  navigate(url.pathname + url.search, { replace: true });
}

/** Where to see the run, turn or chat that something came from. */
export function originOf(item: { runId: string | null; chatId: string | null; turnId?: string | null }): string {
  if (item.runId) return path`/runs/${item.runId}`;
  const chat = path`/sessions/${item.chatId ?? ""}`;
  return item.turnId ? chat + path`?tab=trace&turn=${item.turnId}` : chat;
}
