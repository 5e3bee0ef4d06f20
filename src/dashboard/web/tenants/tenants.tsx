import { Building2 } from "lucide-react";
import { Link } from "wouter";
import { SLOW } from "../api/queries.ts";
import type { UsageRow } from "../api/types.ts";
import { useCan } from "../api/viewer.ts";
import { count, dollars, NONE, visible } from "../lib/format.ts";
import { path, useParams } from "../lib/url.ts";
import { FilterText, Segments } from "../ui/filters.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { type Column, RowLink, Table } from "../ui/table.tsx";
import { byCost, daysOf, RANGES, useBudget, useRange, useUsage } from "./data.ts";
import { FIGURES } from "./spend.tsx";

/** Each row asks for its budget. */
const MAX_SHOWN = 50;

const NAME: Column<UsageRow> = {
  name: "Tenant",
  look: ["grow"],
  cell: ({ tenant }) => <RowLink href={path`/tenants/${String(tenant)}`}>{visible(String(tenant))}</RowLink>,
};
const BUDGET: Column<UsageRow> = {
  name: "Budget",
  look: ["number"],
  cell: ({ tenant }) => <Used tenant={String(tenant)} />,
};

export default function Tenants() {
  const [range, setRange] = useRange();
  const [{ q = "" }, setParams] = useParams("q");
  const usage = useUsage({ from: daysOf(range).from, groupBy: "tenant" });
  const columns = [NAME, ...FIGURES, ...(useCan()("GET /v1/tenants/{id}/budget") ? [BUDGET] : [])];
  return (
    <Page
      title="Tenants"
      actions={<Segments label="Period" options={RANGES} value={range} onChange={setRange} />}
      toolbar={<FilterText label="Find a tenant" value={q} onChange={(q) => setParams({ q })} />}
    >
      <Loaded from={usage}>
        {(all) => {
          const rows = byCost(all).filter(({ tenant }) => tenant?.toLowerCase().includes(q.toLowerCase()));
          return (
            <>
              <Table
                key={`${range} ${q}`}
                label="Tenants"
                rows={rows.slice(0, MAX_SHOWN)}
                columns={columns}
                keyOf={({ tenant }) => String(tenant)}
                empty={
                  <Empty icon={Building2} title={`No ${q && "such "}tenant has called a model in this period`}>
                    {!q && "A tenant is one of your customers. Name it when you create a token, a chat or a run."}
                  </Empty>
                }
              />
              {rows.length > MAX_SHOWN && (
                <p className="footnote">
                  These are the {MAX_SHOWN} of {count(rows.length)} that spent most. Search for another.
                </p>
              )}
              {q && !rows.slice(0, MAX_SHOWN).some(({ tenant }) => tenant === q) && (
                <p className="footnote">
                  <Link href={path`/tenants/${q}`}>Open the tenant “{q}”</Link>
                </p>
              )}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Used({ tenant }: { tenant: string }) {
  const { data, error } = useBudget(tenant, SLOW);
  if (!data) return error && <span title={error.message}>Unknown</span>;
  const { usd, spent, per } = data;
  if (usd === null) return NONE;
  return (
    <span className="used">
      {dollars(spent)} of {dollars(usd)}
      <span className="extra dim">a {per}</span>
      <meter
        className="extra"
        aria-label="Spent"
        value={spent}
        max={usd}
        low={usd * 0.8}
        high={usd * 0.99}
        optimum={0}
      />
    </span>
  );
}
