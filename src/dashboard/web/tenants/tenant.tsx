import type { TenantBudget, UsageRow } from "../api/types.ts";
import { compact, dateTime, dollars, NONE, percent, plural, visible } from "../lib/format.ts";
import { useId, useParams } from "../lib/url.ts";
import { Segments } from "../ui/filters.tsx";
import { Page, Stat } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { BudgetActions } from "./budget.tsx";
import { costOf, daysOf, RANGES, useBudget, useRange, useUsage } from "./data.ts";
import { Erase, Erasure } from "./erasure.tsx";
import { AgainstBudget, Breakdown, DailySpend } from "./spend.tsx";

export default function Tenant() {
  const tenant = useId();
  const [range, setRange] = useRange();
  const [{ erasure, of }] = useParams("erasure", "of");
  const reading = useBudget(tenant);
  const budget = reading.data;
  const capped = budget && budget.usd !== null;
  const used = useUsage({ tenant, from: daysOf(range).from }).data?.[0];
  const viewed = { tenant, range };
  return (
    <Page
      title={visible(tenant)}
      parent={["Tenants", "/tenants"]}
      layout="document"
      actions={
        <>
          {budget && <BudgetActions budget={budget} />}
          <Erase tenant={tenant} />
        </>
      }
      toolbar={<Segments label="Period" options={RANGES} value={range} onChange={setRange} />}
    >
      {erasure && <Erasure id={erasure} ofPerson={of === "person"} />}
      {reading.error && <Loaded from={reading}>{() => null}</Loaded>}
      <div className="stats">
        <Stat label={`Spend in ${range}`} value={used ? costOf(used) : NONE}>
          {used && callsOf(used)}
        </Stat>
        {budget && <BudgetStats {...budget} />}
      </div>
      <div className={capped ? "grid" : undefined}>
        {capped && <AgainstBudget {...viewed} budget={budget} />}
        <DailySpend {...viewed} />
      </div>
      <div className="beside">
        <Breakdown {...viewed} title="By model" group="model" heading="Model" nameOf={({ model }) => model} />
        <Breakdown
          {...viewed}
          title="By person"
          group="subject"
          heading="Person"
          nameOf={({ subject }) => (subject ? visible(subject) : <span className="dim">Nobody, or erased</span>)}
          controls={{
            name: "Actions",
            look: ["controls"],
            cell: ({ subject }) => subject && <Erase tenant={tenant} subject={subject} />,
          }}
        />
      </div>
    </Page>
  );
}

function callsOf({ calls, unpricedCalls, inputTokens, outputTokens }: UsageRow): string {
  const unpriced = unpricedCalls > 0 ? `, ${unpricedCalls} with no price` : "";
  return `${compact(inputTokens + outputTokens)} tokens, ${plural(calls, "call")}${unpriced}`;
}

function BudgetStats({ usd, per, source, spent, reserved, resetsAt }: TenantBudget) {
  if (usd === null) return <Stat label="Budget" value="None" />;
  const renews = dateTime(resetsAt, { dateStyle: "medium", timeStyle: "short" });
  return (
    <>
      <Stat label={`Budget, a ${per}`} value={dollars(usd)}>
        {source === "default" ? "The app's default" : "Its own"}
      </Stat>
      <Stat label={per === "day" ? "Spent today" : `Spent this ${per}`} value={dollars(spent)}>
        {percent(usd > 0 ? spent / usd : 1)} of it{reserved > 0 && `, and ${dollars(reserved)} reserved`}
      </Stat>
      <Stat label="Left" value={dollars(Math.max(usd - spent - reserved, 0))}>
        Renews {renews}
      </Stat>
    </>
  );
}
