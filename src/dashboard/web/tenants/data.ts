import { api } from "../api/client.ts";
import { LIVE, SLOW, useRead } from "../api/queries.ts";
import type { Filters, TenantBudget, UsageRow } from "../api/types.ts";
import { useCan } from "../api/viewer.ts";
import { dateTime, dollars } from "../lib/format.ts";
import { DAY, TIME_ZONE } from "../lib/time-series.ts";
import { useParams } from "../lib/url.ts";

export const RANGES = ["7d", "30d", "90d"];

export function useRange(): [range: string, setRange: (range: string) => void] {
  const [{ range = "" }, setParams] = useParams("range");
  return [RANGES.includes(range) ? range : "30d", (range) => setParams({ range })];
}

export function useUsage(query: Filters<"GET /v1/usage">) {
  const asked = { timezone: TIME_ZONE, ...query };
  return useRead(["usage", asked], async () => (await api.usage.query(asked)).data as UsageRow[], { every: SLOW });
}

/** It reads nothing in an app that has no budgets. */
export function useBudget(tenant: string, every = LIVE) {
  const enabled = useCan()("GET /v1/tenants/{id}/budget");
  return useRead(["budget", tenant], () => api.budgets.retrieve(tenant), { every, enabled });
}

export const costOf = ({ cost }: UsageRow) => (cost === null ? "No price" : dollars(cost));
export const byCost = (rows: UsageRow[]) => rows.toSorted((a, b) => (b.cost ?? 0) - (a.cost ?? 0) || b.calls - a.calls);

// A day is a date such as "2027-01-31". It is reckoned in UTC, so the browser's zone cannot move it.

const dayAt = (time: number) => new Date(time).toISOString().slice(0, 10);

export function daysBetween(first: string, last: string): string[] {
  const start = Date.parse(first);
  return Array.from({ length: (Date.parse(last) - start) / DAY + 1 }, (_, index) => dayAt(start + index * DAY));
}

/** The days of a range such as "7d", up to today in that zone. */
export function daysOf(range: string, timeZone = TIME_ZONE): { from: string; today: string } {
  const today = new Date().toLocaleDateString("sv", { timeZone });
  return { from: dayAt(Date.parse(today) - (Number.parseInt(range, 10) - 1) * DAY), today };
}

export const dayLabel = (day: string) => dateTime(day, { month: "short", day: "numeric", timeZone: "UTC" });

export function startOfPeriod(day: string, per: TenantBudget["per"]): string {
  if (per === "month") return `${day.slice(0, 8)}01`;
  const sinceMonday = (new Date(day).getUTCDay() + 6) % 7;
  return per === "week" ? dayAt(Date.parse(day) - sinceMonday * DAY) : day;
}
