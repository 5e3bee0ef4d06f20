import { type MouseEvent, type ReactNode, useCallback, useLayoutEffect, useRef, useState } from "react";
import { usePathname, useSearch } from "wouter/use-browser-location";
import { openDialogs, ownAdditions, ownChanges } from "../lib/tally.ts";

// A page refreshes by itself. These keep a click on what the person saw, and a dialog open until they close it.

/** How long a person takes to notice a change. */
const NOTICE_MS = 500;
/** A finger gives no warning of where it will land. */
const touchOnly = matchMedia("(hover: none) and (pointer: coarse)");

/** Whether the pointer has moved over the element, and not left it. React's own events would count its dialogs too. */
function usePointer() {
  const [pointed, setPointed] = useState(false);
  const ref = useCallback((element: HTMLElement | null) => {
    const listening = new AbortController();
    element?.addEventListener("pointermove", () => setPointed(true), listening);
    element?.addEventListener("pointerleave", () => setPointed(false), listening);
    return () => {
      listening.abort();
      setPointed(false);
    };
  }, []);
  return { ref, pointed };
}

/** Changes when the person asks for something else: by the address, which holds every filter, or through `renew`. */
function useView() {
  const [renewals, setRenewals] = useState(0);
  return { view: `${renewals} ${usePathname()} ${useSearch()}`, renew: () => setRenewals(renewals + 1) };
}

/** Buttons that stay as they are under the pointer, unless the person's own action changes them. */
export function Steady({ className, children }: { className?: string; children: ReactNode }) {
  const { ref, pointed } = usePointer();
  const { view, renew } = useView();
  const [asking, own] = [openDialogs.useAny(), ownChanges.useAny()];
  const kept = useRef({ view, children });
  const held = asking || (pointed && !own);
  if (!held || view !== kept.current.view || !kept.current.children) kept.current = { view, children };

  const box = useRef<HTMLDivElement>(null);
  const seen = useRef({ text: "", changedAt: -NOTICE_MS });
  useLayoutEffect(() => ref(box.current), [ref]);
  useLayoutEffect(() => {
    const text = box.current?.textContent ?? "";
    if (seen.current.text && text !== seen.current.text && !own) seen.current.changedAt = performance.now();
    seen.current.text = text;
  });

  function onClickCapture(event: MouseEvent) {
    if (!event.currentTarget.contains(event.target as Node)) return;
    if (touchOnly.matches && performance.now() - seen.current.changedAt < NOTICE_MS) event.stopPropagation();
  }
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions lint/a11y/useKeyWithClickEvents: it only hears its buttons' clicks
    <div
      ref={box}
      className={className}
      onClickCapture={onClickCapture}
      onClick={({ currentTarget, target }) => currentTarget.contains(target as Node) && renew()}
    >
      {kept.current.children}
    </div>
  );
}

export interface SteadyRow<Row> {
  key: string | number;
  row: Row;
  /** It has left the list, and only keeps its place. */
  gone: boolean;
}

/**
 * Rows that keep their places while the pointer is over the element that is given `ref`. Each still shows its latest
 * data. New ones that would push others down are counted in `waiting`, until the pointer leaves or `renew` is called.
 * `full` says that the list goes on past these rows.
 */
export function useSteadyRows<Row>(rows: Row[], keyOf: (row: Row, index: number) => string | number, full = false) {
  const { ref, pointed } = usePointer();
  const { view, renew } = useView();
  const [asking, own] = [openDialogs.useAny(), ownAdditions.useAny()];
  const latest = rows.map((row, index): SteadyRow<Row> => ({ key: keyOf(row, index), row, gone: false }));
  const kept = useRef({ view, rows: latest });
  const held = (pointed || asking || touchOnly.matches) && view === kept.current.view;
  const shown = held ? inPlace(kept.current.rows, latest, { expected: own, full }) : latest;
  kept.current = { view, rows: shown };
  const keys = new Set(shown.map(({ key }) => key));
  const waiting = latest.filter(({ key }) => !keys.has(key)).length;
  // With no pointer to take away, the person needs a button to clear what has gone.
  return { ref, rows: shown, waiting, outdated: touchOnly.matches && shown.some(({ gone }) => gone), renew };
}

/** New rows at the end move nothing, so they are let in. With `expected`, so are those that the person has just made. */
function inPlace<Row>(
  before: SteadyRow<Row>[],
  latest: SteadyRow<Row>[],
  { expected, full }: { expected: boolean; full: boolean },
): SteadyRow<Row>[] {
  if (before.length === 0) return latest;
  const known = new Set(before.map(({ key }) => key));
  const now = new Map(latest.map((one) => [one.key, one]));
  const end = latest.findLastIndex(({ key }) => known.has(key)) + 1 || latest.length;
  const arrivals = [...latest.slice(0, end).entries()].filter(([, { key }]) => !known.has(key));
  // Arrivals push the last rows off a full page. Those have not gone.
  const pushedFrom = full && arrivals.length > 0 ? before.findLastIndex(({ key }) => now.has(key)) + 1 : before.length;
  const rows = before.map((one, index) => now.get(one.key) ?? (index < pushedFrom ? { ...one, gone: true } : one));
  rows.push(...latest.slice(end));
  for (const [index, one] of expected ? arrivals : []) rows.splice(index, 0, one);
  return rows;
}
