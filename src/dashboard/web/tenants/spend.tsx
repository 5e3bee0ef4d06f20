import type { ReactNode } from "react";
import type { TenantBudget, UsageRow } from "../api/types.ts";
import { compact, count, dollars } from "../lib/format.ts";
import { Chart, MAX_SERIES } from "../ui/chart.tsx";
import { Card } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { byCost, costOf, dayLabel, daysBetween, daysOf, startOfPeriod, useUsage } from "./data.ts";

const MAX_ROWS = 50;

export const FIGURES: Column<UsageRow>[] = [
  { name: "Calls", look: ["number", "dim", "extra"], cell: ({ calls }) => count(calls) },
  { name: "Tokens", look: ["number", "dim", "extra"], cell: (row) => compact(row.inputTokens + row.outputTokens) },
  { name: "Spend", look: ["number"], cell: costOf },
];

interface Viewed {
  tenant: string;
  range: string;
}

const total = (rows: UsageRow[]) => rows.reduce((sum, { cost }) => sum + (cost ?? 0), 0);

export function DailySpend({ tenant, range }: Viewed) {
  const { from, today } = daysOf(range);
  const days = daysBetween(from, today);
  const usage = useUsage({ tenant, from, groupBy: "day,model" });
  function seriesOf(rows: UsageRow[]) {
    const models = [...Map.groupBy(rows, ({ model }) => String(model))].sort(([, a], [, b]) => total(b) - total(a));
    const rest = models.length > MAX_SERIES ? models.splice(MAX_SERIES - 1) : [];
    if (rest.length > 0) models.push(["Others", rest.flatMap(([, rows]) => rows)]);
    return models.map(([name, rows]) => ({
      name,
      values: days.map((day) => total(rows.filter((row) => row.day === day)) || null),
    }));
  }
  return (
    <Card title="Spend by day">
      <Loaded from={usage}>
        {(rows) =>
          rows.length === 0 ? (
            <p className="chart blank">Nothing in the last {range}</p>
          ) : (
            <Chart
              label="Spend by day"
              type="bar"
              format={dollars}
              labels={days.map(dayLabel)}
              series={seriesOf(rows)}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

/** A running total, which starts again whenever the budget renews. Its days are the budget's own. */
export function AgainstBudget({ tenant, range, budget: { usd, per, timeZone } }: Viewed & { budget: TenantBudget }) {
  const { from, today } = daysOf(range, timeZone);
  const days = daysBetween(from, today);
  const usage = useUsage({ tenant, from: startOfPeriod(from, per), groupBy: "day", timezone: timeZone });
  const soFar = (rows: UsageRow[], last: string) =>
    total(rows.filter(({ day = "" }) => day >= startOfPeriod(last, per) && day <= last));
  return (
    <Card title="Spend against budget">
      <Loaded from={usage}>
        {(rows) => (
          <Chart
            label="Spend against budget"
            type="line"
            format={dollars}
            labels={days.map(dayLabel)}
            series={[
              { name: `Spent in the ${per}`, values: days.map((day) => soFar(rows, day)) },
              { name: "Current budget", colour: "chart-bad", values: days.map(() => usd) },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

interface BreakdownProps extends Viewed {
  title: string;
  group: "model" | "subject";
  heading: string;
  nameOf(row: UsageRow): ReactNode;
  controls?: Column<UsageRow>;
}

export function Breakdown({ tenant, range, title, group, heading, nameOf, controls }: BreakdownProps) {
  const usage = useUsage({ tenant, from: daysOf(range).from, groupBy: group });
  const size = usage.data?.length ?? 0;
  return (
    <Card
      title={title}
      aside={size > MAX_ROWS && <span className="dim">{`The top ${MAX_ROWS} of ${count(size)}`}</span>}
    >
      <Loaded from={usage}>
        {(rows) => (
          <Table
            key={range}
            label={title}
            rows={byCost(rows).slice(0, MAX_ROWS)}
            columns={[{ name: heading, look: ["grow"], cell: nameOf }, ...FIGURES, ...(controls ? [controls] : [])]}
            keyOf={(row) => row[group] ?? ""}
            empty={<p className="footnote">Nothing in the last {range}</p>}
          />
        )}
      </Loaded>
    </Card>
  );
}
