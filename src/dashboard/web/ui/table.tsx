import type { KeyboardEvent, ReactNode } from "react";
import { Link } from "wouter";
import type { List } from "../api/queries.ts";
import { count } from "../lib/format.ts";
import { Button } from "./button.tsx";
import { Loaded } from "./states.tsx";
import { Steady, useSteadyRows } from "./steady.tsx";

export interface Column<Row> {
  name: string;
  cell(row: Row): ReactNode;
  /** In place of its name. It is given the rows that are shown. */
  head?(rows: Row[]): ReactNode;
  /** "grow" takes the spare width, and "extra" is dropped on a narrow screen. */
  look?: ("grow" | "extra" | "number" | "dim" | "controls")[];
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  keyOf(row: Row, index: number): string | number;
  empty?: ReactNode;
}

export function Table<Row>({
  label,
  rows,
  columns,
  keyOf,
  empty,
  hasMore,
}: TableProps<Row> & { rows: Row[]; hasMore?: boolean }) {
  const { ref, rows: shown, waiting, outdated, renew } = useSteadyRows(rows, keyOf, hasMore);
  if (shown.length === 0) return empty;
  const present = shown.flatMap(({ row, gone }) => (gone ? [] : [row]));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: so that a keyboard can scroll it, and step through its rows
    <div ref={ref} className="table" tabIndex={0}>
      {(waiting > 0 || outdated) && (
        <div className="waiting">
          <Button look="primary" label={waiting > 0 ? `Show ${count(waiting)} new` : "Refresh"} onClick={renew} />
        </div>
      )}
      <table aria-label={label} onKeyDown={stepThroughRows}>
        <thead>
          <tr>
            {columns.map(({ name, head, look }) => (
              <th key={name} className={look?.join(" ")}>
                {head?.(present) ?? <span className={look?.includes("controls") ? "unseen" : undefined}>{name}</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map(({ key, row, gone }) => (
            <tr key={key} className={gone ? "gone" : undefined}>
              {columns.map(({ name, cell, look }) => (
                <td key={name} className={look?.join(" ")} inert={gone && look?.includes("controls")}>
                  {look?.includes("controls") ? <Steady>{cell(row)}</Steady> : cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function stepThroughRows(event: KeyboardEvent): void {
  const row = (event.target as Element).closest(".row-link")?.closest("tr");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector<HTMLElement>(".row-link")?.focus();
}

/** A link that its whole row follows. */
export function RowLink({ href, children }: { href: string; children: ReactNode }) {
  return (
    <Link className="row-link" href={href}>
      {children}
    </Link>
  );
}

export function ListTable<Row>({ list, empty, noun, ...table }: TableProps<Row> & { list: List<Row>; noun?: string }) {
  return (
    <Loaded from={list} noun={noun}>
      {(rows) => (
        <>
          <Table {...table} rows={rows} hasMore={list.hasMore} empty={!list.hasMore && empty} />
          <More list={list} />
        </>
      )}
    </Loaded>
  );
}

export function More<Row>({ list }: { list: List<Row> }) {
  if (!list.hasMore) return null;
  return <Button className="more" label="Show more" aria-busy={list.loadingMore} onClick={() => list.loadMore()} />;
}
