import type { Span } from "../api/types.ts";

export interface Node {
  span: Span;
  start: number;
  /** Null while it runs. */
  end: number | null;
  depth: number;
  parent: Node | undefined;
  hasChildren: boolean;
}

/** Every span, each before its children. One whose parent is missing is a root. */
export function flatten(spans: Span[]): Node[] {
  const ids = new Set(spans.map(({ id }) => id));
  const children = Map.groupBy(spans, ({ parentId }) => (parentId !== null && ids.has(parentId) ? parentId : null));
  const nodes: Node[] = [];
  const visit = (parent: Node | undefined) => {
    for (const span of children.get(parent?.span.id ?? null) ?? []) {
      const node = {
        span,
        start: Date.parse(span.startedAt),
        end: span.endedAt ? Date.parse(span.endedAt) : null,
        depth: parent ? parent.depth + 1 : 0,
        parent,
        hasChildren: children.has(span.id),
      };
      nodes.push(node);
      visit(node);
    }
  };
  visit(undefined);
  return nodes;
}

/** The nodes that match, with those above them. */
export function matching(nodes: Node[], matches: (span: Span) => boolean): Node[] {
  const kept = new Set<Node>();
  for (const node of nodes.filter(({ span }) => matches(span))) {
    for (let above: Node | undefined = node; above && !kept.has(above); above = above.parent) kept.add(above);
  }
  return nodes.filter((node) => kept.has(node));
}

export function unfolded(nodes: Node[], folded: ReadonlySet<string>): Node[] {
  let hiddenBelow = Number.POSITIVE_INFINITY;
  return nodes.filter(({ span, depth }) => {
    if (depth > hiddenBelow) return false;
    hiddenBelow = folded.has(span.id) ? depth : Number.POSITIVE_INFINITY;
    return true;
  });
}

/** Follows the last failed child down from the root, to where the failure began. */
export function findFailure(spans: Span[]): Span | undefined {
  const failed = Map.groupBy(
    spans.filter(({ status }) => status === "error" || status === "interrupted"),
    ({ parentId }) => parentId,
  );
  const deepest = (span: Span): Span => {
    const child = failed.get(span.id)?.at(-1);
    return child ? deepest(child) : span;
  };
  const found = spans[0] && deepest(spans[0]);
  return found === spans[0] ? undefined : found;
}

/** A node and everything beneath it. */
export function subtree(nodes: Node[], root: Node): Node[] {
  const rest = nodes.slice(nodes.indexOf(root));
  const end = rest.findIndex((node) => node !== root && node.depth <= root.depth);
  return end < 0 ? rest : rest.slice(0, end);
}
