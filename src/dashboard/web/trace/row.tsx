import { ChevronDown, ChevronRight } from "lucide-react";
import { memo } from "react";
import { duration } from "../lib/format.ts";
import { Badge, Status } from "../ui/labels.tsx";
import { KindIcon } from "./kinds.tsx";
import type { Scale } from "./scale.ts";
import type { Node } from "./tree.ts";

// The two halves of a waterfall's row. Scrolling renders only those that come into view.

const INDENT_PX = 14;
const MAX_INDENTS = 12;

export const Name = memo(function Name({
  node: { span, depth, hasChildren },
  folded,
}: {
  node: Node;
  folded: boolean;
}) {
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
});

export const Bar = memo(function Bar({
  node: { span, start, end },
  scale,
  now,
}: {
  node: Node;
  scale: Scale;
  now: number;
}) {
  const stop = end ?? now;
  if (stop < scale.from || start > scale.to) return <div className="track" />;
  const [left, right] = [scale.placeOf(start) * 100, scale.placeOf(stop) * 100];
  return (
    <div className="track">
      <i style={{ left: `${left}%`, width: `${right - left}%` }} />
      {span.kind !== "log" && <small style={{ left: `${right}%` }}>{duration(stop - start)}</small>}
    </div>
  );
});
