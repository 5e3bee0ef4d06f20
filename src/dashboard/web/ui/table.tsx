import type { KeyboardEvent, ReactNode } from "react";
import { Link } from "wouter";
import type { List } from "../api/queries.ts";
import { Button } from "./button.tsx";
import { Loaded } from "./states.tsx";

export interface Column<Row> {
  name: string;
  cell(row: Row): ReactNode;
  /** In place of its name. */
  head?: ReactNode;
  /** "grow" takes the spare width, and "extra" is dropped on a narrow screen. */
  look?: ("grow" | "extra" | "number" | "dim" | "controls")[];
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  keyOf(row: Row, index: number): string | number;
  empty?: ReactNode;
}

export function Table<Row>({ label, rows, columns, keyOf, empty }: TableProps<Row> & { rows: Row[] }) {
  if (rows.length === 0) return empty;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: so that a keyboard can scroll it, and step through its rows
    <div className="table" tabIndex={0}>
      <table aria-label={label} onKeyDown={stepThroughRows}>
        <thead>
          <tr>
            {columns.map(({ name, head, look }) => (
              <th key={name} className={look?.join(" ")}>
                {head ?? <span className={look?.includes("controls") ? "unseen" : undefined}>{name}</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={keyOf(row, index)}>
              {columns.map(({ name, cell, look }) => (
                <td key={name} className={look?.join(" ")}>
                  {cell(row)}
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

export function ListTable<Row>({ list, empty, ...table }: TableProps<Row> & { list: List<Row> }) {
  return (
    <Loaded from={list}>
      {(rows) => (
        <>
          <Table {...table} rows={rows} empty={!list.hasMore && empty} />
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
