import { CircleAlert, Info, type LucideIcon, Trash2, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { isMissing } from "../api/queries.ts";
import { Button } from "./button.tsx";

const ICONS = { bad: CircleAlert, warn: TriangleAlert, info: Info };

export function Notice(props: { tone: keyof typeof ICONS; children: ReactNode; action?: ReactNode }) {
  const Icon = ICONS[props.tone];
  return (
    <div className="notice" data-tone={props.tone} role={props.tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div>{props.children}</div>
      {props.action}
    </div>
  );
}

/** Says why there is nothing, and how to get something. */
export function Empty(props: { icon: LucideIcon; title: string; children?: ReactNode; code?: string }) {
  return (
    <div className="empty">
      <props.icon />
      <strong>{props.title}</strong>
      <p>{props.children}</p>
      {props.code && <pre>{props.code}</pre>}
    </div>
  );
}

export function Loading() {
  return (
    <div className="loading" role="progressbar" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export interface Source<Data> {
  data: Data | undefined;
  error: Error | null;
  refetch(): unknown;
}

interface LoadedProps<Data> {
  from: Source<Data>;
  /** What the page is of, such as "run", to say so if it was deleted. */
  noun?: string;
  children(data: Data): ReactNode;
}

/** What was read last stays on the screen, and in its place, after a failure to read it again. */
export function Loaded<Data>({ from: { data, error, refetch }, noun, children }: LoadedProps<Data>) {
  if (noun && isMissing(error)) {
    return (
      <Empty icon={Trash2} title={`This ${noun} was deleted, or never existed`}>
        {error?.message}
      </Empty>
    );
  }
  const failure = error && (
    <Notice tone="bad" action={<Button label="Try again" onClick={() => refetch()} />}>
      {error.message}
    </Notice>
  );
  if (data === undefined) return failure ?? <Loading />;
  return (
    <>
      {failure && <div className="stale">{failure}</div>}
      {children(data)}
    </>
  );
}
