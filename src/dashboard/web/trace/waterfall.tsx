import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronRight } from "lucide-react";
import { type KeyboardEvent, useEffect, useMemo, useRef, useState } from "react";
import { duration } from "../lib/format.ts";
import { Badge, Status } from "../ui/labels.tsx";
import { KindIcon } from "./kinds.tsx";
import type { Scale } from "./scale.ts";
import { type Node, unfolded } from "./tree.ts";

const ROW_PX = 30;
const INDENT_PX = 14;
const MAX_INDENTS = 12;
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
                style={{ height: ROW_PX, transform: `translateY(${start}px)` }}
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

function Name({ node: { span, depth, hasChildren }, folded }: { node: Node; folded: boolean }) {
  const attempt = Number(span.attributes.attempt);
  return (
    <div className="name" style={{ paddingLeft: Math.min(depth, MAX_INDENTS) * INDENT_PX }}>
      <span className="fold">{hasChildren && (folded ? <ChevronRight /> : <ChevronDown />)}</span>
      <KindIcon kind={span.kind} />
      <span>{span.name.slice(0, 200)}</span>
      {attempt > 1 && <Badge>attempt {attempt}</Badge>}
      {span.status !== "ok" && <Status bare of={span.status} />}
    </div>
  );
}

function Bar({ node: { span, start, end }, scale, now }: { node: Node; scale: Scale; now: number }) {
  const stop = end ?? now;
  if (stop < scale.from || start > scale.to) return <div className="track" />;
  const [left, right] = [scale.placeOf(start) * 100, scale.placeOf(stop) * 100];
  return (
    <div className="track">
      <i style={{ left: `${left}%`, width: `${right - left}%` }} />
      {span.kind !== "log" && <small style={{ left: `${right}%` }}>{duration(stop - start)}</small>}
    </div>
  );
}
