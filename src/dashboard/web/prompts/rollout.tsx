import { useState } from "react";
import type { Prompt } from "../api/types.ts";
import { Input } from "../ui/fields.tsx";

export function Share({ initial }: { initial: number }) {
  const [share, setShare] = useState(String(initial));
  const control = { min: 0, max: 100, value: share };
  return (
    <div className="share">
      <Input
        {...control}
        required
        type="number"
        step="any"
        name="percentage"
        label="Percentage"
        onChange={(event) => setShare(event.target.value)}
      />
      <input
        {...control}
        type="range"
        aria-label="Share of chats and runs"
        onChange={(event) => setShare(event.target.value)}
      />
      <small className="dim">Of chats and runs. The rest get the code's version, and each stays on its side.</small>
    </div>
  );
}

export function Reason() {
  return <Input name="reason" label="Reason" placeholder="Optional. It is kept in the history" />;
}

/** Has the server refuse a change if the override is no longer the one on the screen. */
export const asSeen = ({ override }: Prompt) => ({ ifOverride: override?.updatedAt ?? "none" });
