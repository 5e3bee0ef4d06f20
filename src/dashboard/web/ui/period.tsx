import { FilterSelect } from "./filters.tsx";

const PERIODS = [
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
] as const;

export function PeriodFilter(props: { value: string; onChange(since: string): void }) {
  return <FilterSelect label="Period" options={PERIODS} {...props} />;
}
