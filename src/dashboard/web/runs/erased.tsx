import { Link } from "wouter";
import type { Erasure } from "../api/types.ts";
import { plural, shortId } from "../lib/format.ts";
import { path } from "../lib/url.ts";
import { toast, toastNotice } from "../ui/toasts.tsx";

export const UNAWAITED = "A run that it started and did not await gets up to a day to finish, and is erased then.";

/** Says that it is done, and links to the runs that go on. */
export function announceErasure(done: string, { finishing, unchecked }: Erasure): void {
  if (finishing.length + unchecked === 0) {
    toast(done);
    return;
  }
  const shown = finishing.slice(0, 5);
  const others = finishing.length - shown.length + unchecked;
  toastNotice(
    <>
      {done}. Still finishing:{" "}
      {shown.map(({ id, taskIdentifier }) => (
        <span key={id}>
          <Link href={path`/runs/${id}`}>{`${taskIdentifier} ${shortId(id)}`}</Link>{" "}
        </span>
      ))}
      {others > 0 && `up to ${plural(others, "more run")}`}
    </>,
  );
}
