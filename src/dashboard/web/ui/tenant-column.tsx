import { NONE } from "../lib/format.ts";
import type { Column } from "./table.tsx";

/** With a Tenant column after the first two, if any row has one. */
export function withTenants<Row extends { tenant: string | null }>(
  columns: Column<Row>[],
  rows: Row[] = [],
): Column<Row>[] {
  if (!rows.some(({ tenant }) => tenant)) return columns;
  return columns.toSpliced(2, 0, { name: "Tenant", look: ["extra"], cell: ({ tenant }) => tenant ?? NONE });
}
