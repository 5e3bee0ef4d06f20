import { Ban, CalendarClock, Play, Repeat, RotateCw, Trash2 } from "lucide-react";
import { useLocation } from "wouter";
import { api } from "../api/client.ts";
import type { Run } from "../api/types.ts";
import { SaveCase } from "../evals/save-case.tsx";
import { sentence } from "../lib/format.ts";
import { path } from "../lib/url.ts";
import { Action, FormAction } from "../ui/actions.tsx";
import { Input } from "../ui/fields.tsx";
import { announceErasure, UNAWAITED } from "./erased.tsx";
import { Fork } from "./fork.tsx";
import { canRetry, isLive } from "./statuses.ts";

export function RunActions({ run: { id, status } }: { run: Run }) {
  const [, navigate] = useLocation();
  return (
    <>
      <FormAction
        bare
        route="DELETE /v1/runs/{id}"
        label="Delete"
        icon={Trash2}
        look="quiet"
        title="Delete this run?"
        submit="Delete run"
        danger
        run={async () => {
          announceErasure("Deleted the run", await api.runs.delete(id));
          navigate("/runs");
        }}
      >
        <p>It is stopped, and erased with its subtasks and traces. This cannot be undone.</p>
        <p>{UNAWAITED}</p>
      </FormAction>
      {status === "COMPLETED" && <SaveCase from={{ runId: id }} />}
      {status === "DELAYED" && (
        <FormAction
          route="POST /v1/runs/{id}/reschedule"
          label="Reschedule"
          icon={CalendarClock}
          title="Move this run's start"
          submit="Reschedule"
          done="Rescheduled"
          run={(form) => api.runs.reschedule(id, { delay: form.text("delay") ?? "" })}
        >
          <Input required name="delay" label="Start in" placeholder="10m" hint="Such as 30s, 10m or 2d, from now." />
        </FormAction>
      )}
      <FormAction
        route="POST /v1/runs/{id}/replay"
        label="Replay"
        icon={Repeat}
        title="Replay this run?"
        submit="Start a new run"
        run={async () => navigate(path`/runs/${(await api.runs.replay(id)).id}`)}
      >
        <p>A new run starts with the same payload, on the newest version. Every step runs again.</p>
      </FormAction>
      {status !== "DELAYED" && <Fork id={id} />}
      {isLive(status) && (
        <FormAction
          route="POST /v1/runs/{id}/cancel"
          label="Cancel"
          icon={Ban}
          title="Cancel this run?"
          submit="Cancel run"
          danger
          done="Canceled the run"
          run={async () => {
            const { status } = await api.runs.cancel(id);
            if (status === "CANCELED" || status === "UNDOING") return;
            throw new Error(`Nothing was canceled. The run had already ended: ${sentence(status).toLowerCase()}.`);
          }}
        >
          <p>It stops where it is, with the subtasks that it awaits. You can retry it from there later.</p>
        </FormAction>
      )}
      {status === "DIVERGED" && (
        <FormAction
          route="POST /v1/runs/{id}/resume"
          label="Resume"
          icon={Play}
          look="primary"
          title="Resume on the new path?"
          submit="Resume run"
          done="Resumed the run"
          run={() => api.runs.resume(id)}
        >
          <p>
            The run sets aside what the code no longer asks for, and starts what it asks for now. If that is the same
            work under another name, such as a payment, it is done twice.
          </p>
        </FormAction>
      )}
      {canRetry(status) && (
        <Action
          route="POST /v1/runs/{id}/retry"
          label="Retry from failure"
          icon={RotateCw}
          look="primary"
          done="Retrying. Steps that finished do not run again"
          run={() => api.runs.retry(id)}
        />
      )}
    </>
  );
}
