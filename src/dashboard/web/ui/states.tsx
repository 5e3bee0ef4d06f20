import { CircleAlert, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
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

/** What was read last stays on the screen beneath a failure to read it again. */
export function Loaded<Data>({ from, children }: { from: Source<Data>; children(data: Data): ReactNode }) {
  const { data, error, refetch } = from;
  return (
    <>
      {error && (
        <Notice tone="bad" action={<Button label="Try again" onClick={() => refetch()} />}>
          {error.message}
        </Notice>
      )}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}
