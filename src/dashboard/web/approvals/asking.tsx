import { useState } from "react";
import type { Approval } from "../api/types.ts";
import { Button } from "../ui/button.tsx";
import { Question } from "./card.tsx";
import { keyOf } from "./source.ts";

/**
 * The approvals of one run or chat. A card stays until the person clears it, and a new one goes beneath the rest.
 * Put nothing above this that changes its height.
 */
export function Asking({ pending }: { pending: Approval[] }) {
  const [shown, setShown] = useState(pending);
  const waiting = new Set(pending.map(keyOf));
  const added = pending.filter((approval) => !shown.some((other) => keyOf(other) === keyOf(approval)));
  if (added.length > 0) setShown([...shown, ...added]);
  if (shown.length === 0) return null;
  return (
    <section className="asking" aria-label="Approvals">
      <header>
        {pending.length > 0 ? `${pending.length} waiting for an answer` : "Nothing is waiting"}
        <Button
          look="quiet"
          label="Clear answered"
          disabled={shown.length === pending.length}
          onClick={() => setShown(pending)}
        />
      </header>
      <div>
        {shown.map((approval) => (
          <Question key={keyOf(approval)} approval={approval} unlisted={!waiting.has(keyOf(approval))} certain />
        ))}
      </div>
    </section>
  );
}
