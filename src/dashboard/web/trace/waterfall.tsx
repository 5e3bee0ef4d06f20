import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, useEffect, useMemo, useRef, useState } from "react";
import { duration } from "../lib/format.ts";
import { Bar, Name } from "./row.tsx";
import type { Scale } from "./scale.ts";
import { type Node, unfolded } from "./tree.ts";

const ROW_PX = 30;
const TICKS = [0, 0.25, 0.5, 0.75];

interface WaterfallProps {
  nodes: Node[];
  scale: Scale;
  now: number;
  selected: Node;
  onSelect(node: Node): void;
}

/** A tree that renders only the rows in view. */
export function Waterfall({ nodes, scale, now, selected, onSelect }: WaterfallProps) {
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(() => unfolded(nodes, folded), [nodes, folded]);
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PX,
    overscan: 8,
  });
  const index = rows.indexOf(selected);
  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new selection scrolls, not new rows above it
  useEffect(() => {
    if (index >= 0) virtual.scrollToIndex(index);
  }, [selected.span.id]);

  function toggle({ span: { id } }: Node) {
    setFolded(new Set(folded.has(id) ? [...folded].filter((other) => other !== id) : [...folded, id]));
  }

  function onKeyDown(event: KeyboardEvent) {
    const isFolded = folded.has(selected.span.id);
    const move = (node: Node | undefined) => () => node && onSelect(node);
    const action = {
      ArrowDown: move(rows[index + 1]),
      ArrowUp: move(rows[index - 1]),
      Home: move(rows[0]),
      End: move(rows.at(-1)),
      ArrowRight: () => isFolded && toggle(selected),
      ArrowLeft: selected.hasChildren && !isFolded ? () => toggle(selected) : move(selected.parent),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  const items = virtual.getVirtualItems();
  return (
    <div className="waterfall">
      <div className="ruler" aria-hidden="true">
        <span>
          {rows.length === 0 ? "No span matches" : scale.shortened ? "Span (long waits are shortened)" : "Span"}
        </span>
        <div>
          {TICKS.map((share) => (
            <span key={share}>{duration(scale.timeAt(share) - scale.from)}</span>
          ))}
        </div>
      </div>
      <div
        ref={scroller}
        role="tree"
        aria-label="Spans"
        aria-activedescendant={items.some((item) => item.index === index) ? `span-${selected.span.id}` : undefined}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: virtual.getTotalSize() }}>
          {items.map(({ index, start }) => {
            const node = rows[index] as Node;
            const { id, kind, status, attributes } = node.span;
            return (
              // biome-ignore lint/a11y/useFocusableInteractive lint/a11y/useKeyWithClickEvents: the tree has the focus and the keys
              <div
                key={id}
                id={`span-${id}`}
                role="treeitem"
                aria-level={node.depth + 1}
                aria-selected={node === selected}
                aria-expanded={node.hasChildren ? !folded.has(id) : undefined}
                data-kind={kind}
                data-status={attributes.level === "error" ? "error" : status}
                style={{ height: ROW_PX, top: start }}
                onClick={({ target }) => ((target as Element).closest(".fold svg") ? toggle(node) : onSelect(node))}
              >
                <Name node={node} folded={folded.has(id)} />
                <Bar node={node} scale={scale} now={now} />
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
