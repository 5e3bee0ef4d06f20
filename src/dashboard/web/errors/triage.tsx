import { BellOff, Check, Undo2 } from "lucide-react";
import { api } from "../api/client.ts";
import type { ErrorGroup } from "../api/types.ts";
import { Action } from "../ui/actions.tsx";

const CHANGES = [
  { status: "ignored", label: "Ignore", icon: BellOff, done: "Ignored the error" },
  { status: "resolved", label: "Resolve", icon: Check, done: "Resolved. It reopens if it happens again" },
  { status: "open", label: "Reopen", icon: Undo2, done: "Reopened the error" },
] as const;

export function Triage({ error, bare }: { error: ErrorGroup; bare?: boolean }) {
  return CHANGES.filter(({ status }) => (status === "open") !== (error.status === "open")).map(
    ({ status, ...look }) => (
      <Action
        key={status}
        {...look}
        bare={bare}
        look={bare ? "quiet" : undefined}
        route="PATCH /v1/errors/{fingerprint}"
        run={() => api.errors.update(error.fingerprint, { status })}
      />
    ),
  );
}
