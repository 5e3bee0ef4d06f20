import { ChevronRight } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import { Steady } from "./steady.tsx";

interface PageProps {
  title: string;
  parent?: [label: string, href: string];
  /** Beside the title. */
  badge?: ReactNode;
  actions?: ReactNode;
  toolbar?: ReactNode;
  /** "list" runs from edge to edge, "document" has margins, and "panes" leaves scrolling to its children. */
  layout?: "list" | "document" | "panes";
  children: ReactNode;
}

export function Page({ title, parent, badge, actions, toolbar, layout = "list", children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Stint`;
  }, [title]);
  return (
    <>
      <header className="page-head">
        <div className="page-title">
          {parent && <Link href={parent[1]}>{parent[0]}</Link>}
          {parent && <ChevronRight />}
          <h1>{title}</h1>
          {badge}
        </div>
        <Steady className="actions">{actions}</Steady>
      </header>
      {toolbar && <div className="toolbar">{toolbar}</div>}
      <div className={`page-body ${layout}`} tabIndex={layout === "panes" ? undefined : 0}>
        {children}
      </div>
    </>
  );
}

export function Card({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section className="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div className="actions">{aside}</div>
      </header>
      {children}
    </section>
  );
}

/** Names and values. One with nothing to say is left out. */
export function Facts({ items, row }: { items: Record<string, ReactNode>; row?: boolean }) {
  return (
    <dl className={row ? "facts row" : "facts"}>
      {Object.entries(items)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Stat({ label, value, children }: { label: string; value: string; children?: ReactNode }) {
  return (
    <div className="stat">
      <span>{label}</span>
      <strong>{value}</strong>
      <small>{children}</small>
    </div>
  );
}
