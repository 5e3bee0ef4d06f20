import { Activity, ZoomIn, ZoomOut } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { type List, MAX_AT_ONCE } from "../api/queries.ts";
import type { Span } from "../api/types.ts";
import { plural } from "../lib/format.ts";
import { useParams } from "../lib/url.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox } from "../ui/fields.tsx";
import { FilterText } from "../ui/filters.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Inspector } from "./inspector.tsx";
import { type Scale, scaleOf } from "./scale.ts";
import { flatten, matching, subtree } from "./tree.ts";
import { Waterfall } from "./waterfall.tsx";

interface TraceProps {
  spans: List<Span>;
  /** At the start of its toolbar. */
  tabs: ReactNode;
  /** Shown for the first span, in place of its own content. */
  overview?: ReactNode;
}

/** A waterfall, and beside it the span that is selected. */
export function Trace({ spans, tabs, overview }: TraceProps) {
  const [{ span: selectedId, find, failed }, setParams] = useParams("span", "find", "failed");
  const [zoom, setZoom] = useState<Scale>();
  const nodes = useMemo(() => flatten(spans.data ?? []), [spans.data]);
  const shown = useMemo(() => {
    if (!find && !failed) return nodes;
    const text = find?.toLowerCase() ?? "";
    return matching(nodes, ({ name, status }) => name.toLowerCase().includes(text) && (!failed || status === "error"));
  }, [nodes, find, failed]);
  const selected = nodes.find(({ span }) => span.id === selectedId) ?? nodes[0];
  const now = Date.now();

  return (
    <>
      <div className="toolbar">
        {tabs}
        <FilterText label="Find a span" value={find} onChange={(find) => setParams({ find })} />
        <Checkbox
          label="Only failures"
          checked={!!failed}
          onChange={({ target }) => setParams({ failed: target.checked ? "1" : "" })}
        />
        <span className="dim push">{plural(nodes.length, "span") + (spans.hasMore ? " so far" : "")}</span>
        {spans.hasMore && nodes.length >= MAX_AT_ONCE && <Button label="Read more" onClick={() => spans.loadMore()} />}
        <Button
          look="quiet"
          label={zoom ? "Zoom out" : "Zoom to span"}
          icon={zoom ? ZoomOut : ZoomIn}
          disabled={!zoom && (!selected || selected.span.kind === "log")}
          onClick={() => setZoom(zoom || !selected ? undefined : scaleOf(subtree(nodes, selected), now))}
        />
      </div>
      <Loaded from={spans}>
        {() =>
          selected ? (
            <div className="split">
              <Waterfall
                nodes={shown}
                scale={zoom ?? scaleOf(nodes, now)}
                now={now}
                selected={selected}
                onSelect={({ span }) => setParams({ span: span.id })}
              />
              <Inspector key={selected.span.id} span={selected.span}>
                {selected === nodes[0] && overview}
              </Inspector>
            </div>
          ) : (
            <Empty icon={Activity} title="No spans yet">
              They arrive a second or two after the work that they describe.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
