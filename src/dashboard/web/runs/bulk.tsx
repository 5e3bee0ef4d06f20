import { Ban, Repeat, RotateCw } from "lucide-react";
import { api } from "../api/client.ts";
import { queryClient } from "../api/queries.ts";
import type { Filters } from "../api/types.ts";
import { useCan } from "../api/viewer.ts";
import { count, plural, sentence } from "../lib/format.ts";
import { FormAction } from "../ui/actions.tsx";
import { toast, toastFailure } from "../ui/toasts.tsx";

const ACTIONS = [
  ["retry", RotateCw, "Each continues from where it failed. Steps that finished do not run again."],
  [
    "replay",
    Repeat,
    "Each starts again as a new run, with the same payload. Every step runs again, and every subtask once.",
  ],
  ["cancel", Ban, "Each stops where it is, with the subtasks that it awaits."],
] as const;

interface Summary {
  applied: number;
  skipped: number;
  refused: number;
  refusals: { message: string }[];
}

const OUTCOMES = {
  retry: ["Retried", ""],
  replay: ["Replayed", "left to the replay of a parent"],
  cancel: ["Canceled", "had already ended"],
} as const;

/** A bulk action is a run of its own, which goes on if the page is closed. */
async function announceOutcome(id: string, action: keyof typeof OUTCOMES): Promise<void> {
  const { output, error } = await api.runs.wait(id);
  queryClient.invalidateQueries();
  if (error) throw new Error(`The ${action} stopped early: ${error.message}`);
  const { applied, skipped, refused, refusals } = output as Summary;
  const [did, why] = OUTCOMES[action];
  const outcome = `${did} ${plural(applied, "run")}${skipped > 0 ? `. ${count(skipped)} ${why}` : ""}`;
  if (refused > 0) throw new Error(`${outcome}. ${count(refused)} refused: ${refusals[0]?.message}`);
  toast(outcome);
}

/** For the ticked runs, or with none ticked, for every run that the filter matches. */
export function BulkActions(props: { ids: string[]; filter: Filters<"GET /v1/runs">; onDone(): void }) {
  const { ids, filter, onDone } = props;
  if (!useCan()("POST /v1/runs/bulk")) return null;
  const ticked = ids.length > 0;
  const conditions = Object.entries(filter).flatMap(([name, value]) =>
    !value ? [] : name === "failed" ? "any kind of failure" : `${name} ${value}`,
  );
  return (
    <>
      <span className="dim">{ticked ? `${count(ids.length)} selected` : "All that match"}</span>
      {ACTIONS.map(([action, icon, effect]) => (
        <FormAction
          // A dialog about ticked runs must never turn into one about all that match.
          key={`${action} ${ticked}`}
          route="POST /v1/runs/bulk"
          label={sentence(action)}
          icon={icon}
          title={`${sentence(action)} ${ticked ? plural(ids.length, "run") : "every run that matches"}?`}
          submit={`${sentence(action)} runs`}
          danger={action === "cancel"}
          run={async () => {
            const { id } = await api.runs.bulk({ action, filter: ticked ? { ids } : filter });
            toast(`${sentence(action)} started`);
            announceOutcome(id, action).catch(toastFailure);
            onDone();
          }}
        >
          {!ticked && <p>This is every run with {conditions.join(" and ")}, including those that are not shown.</p>}
          <p>{effect}</p>
        </FormAction>
      ))}
    </>
  );
}
