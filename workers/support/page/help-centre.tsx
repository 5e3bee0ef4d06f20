import { useTask } from "stint/react";
import type { research } from "../tasks.ts";
import { token } from "./server.ts";

/** The task that the agent uses as a tool, triggered straight from the page. */
export function HelpCentre() {
  const { trigger, busy, run, error } = useTask<typeof research>("research", { token });
  const problem = error ?? run?.error;
  return (
    <details className="help">
      <summary>Search the help centre</summary>
      <form action={(fields) => void trigger({ topic: String(fields.get("topic")) })}>
        <input name="topic" aria-label="Topic" placeholder="Shipping, returns or warranty" required maxLength={500} />
        <button type="submit" disabled={busy}>
          Search
        </button>
      </form>
      <output>
        {busy && <span className="notice">{String(run?.metadata.stage ?? "Starting")}…</span>}
        {run?.status === "COMPLETED" && run.output.summary}
        {problem && <span className="error">{problem.message}</span>}
      </output>
    </details>
  );
}
