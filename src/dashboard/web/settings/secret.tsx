import { Button } from "../ui/button.tsx";
import { Notice } from "../ui/states.tsx";
import { Value } from "../ui/value.tsx";

export interface Secret {
  label: string;
  value: string;
}

/** It is held only by the page that shows it, and goes with it. */
export function ShownOnce({ secret, onDone }: { secret: Secret | undefined; onDone(): void }) {
  if (!secret) return null;
  return (
    <div className="card padded stack">
      <Notice tone="warn" action={<Button label="I have copied it" onClick={onDone} />}>
        Copy this now. It is not shown again.
      </Notice>
      <Value {...secret} />
    </div>
  );
}
