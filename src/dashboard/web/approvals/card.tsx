import { Check, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { api } from "../api/client.ts";
import { useRead } from "../api/queries.ts";
import type { Approval } from "../api/types.ts";
import { useCan } from "../api/viewer.ts";
import { shortId, visible } from "../lib/format.ts";
import { originOf } from "../lib/url.ts";
import { Action } from "../ui/actions.tsx";
import { Status, Time } from "../ui/labels.tsx";
import { Loaded, Notice } from "../ui/states.tsx";
import { Value } from "../ui/value.tsx";

/** A list has the trace store's copy of the input, which may be cut or redacted. Its run or chat has what would execute. */
async function readAtSource({ id, chatId, runId }: Approval) {
  if (chatId) {
    const { pendingApprovals, agent, owner, title } = await api.chats.retrieve(chatId);
    const from = [agent, owner, title].filter(Boolean).join(" · ");
    return { from, exact: pendingApprovals.find((pending) => pending.id === id) };
  }
  const { pendingApprovals, taskIdentifier } = await api.runs.retrieve(runId as string);
  const from = `${taskIdentifier} · ${shortId(runId as string)}`;
  return { from, exact: pendingApprovals.find((pending) => pending.id === id) };
}

export function ListedApproval({ approval }: { approval: Approval }) {
  const { id, status, requestedAt, chatId, runId } = approval;
  const pending = status === "pending";
  const source = useRead(["approval", id, requestedAt], () => readAtSource(approval), { enabled: pending });
  const origin = (
    <Link href={originOf({ chatId, runId: chatId ? null : runId })}>
      {source.data?.from ?? shortId(chatId ?? runId ?? "")}
    </Link>
  );
  return (
    <Frame approval={approval} origin={origin}>
      {pending ? (
        <Loaded from={source}>
          {({ exact }) =>
            exact ? <Question approval={exact} /> : <Notice tone="info">It is no longer waiting.</Notice>
          }
        </Loaded>
      ) : (
        <Outcome approval={approval} />
      )}
    </Frame>
  );
}

/** For one that came from its run or chat. */
export function PendingApproval({ approval }: { approval: Approval }) {
  return (
    <Frame approval={approval}>
      <Question approval={approval} />
    </Frame>
  );
}

function Frame({ approval, origin, children }: { approval: Approval; origin?: ReactNode; children: ReactNode }) {
  const { toolName, status, requestedAt, expiresAt } = approval;
  return (
    <article className="approval" aria-label={`Approval of ${toolName}`}>
      <header>
        <h2>{visible(toolName)}</h2>
        <Status of={status === "pending" ? "needs_approval" : status} />
        <p>
          {origin}
          <span>
            Asked <Time at={requestedAt} />
          </span>
          {status === "pending" && expiresAt && (
            <span>
              Expires <Time at={expiresAt} />
            </span>
          )}
        </p>
      </header>
      {children}
    </article>
  );
}

function Question({ approval }: { approval: Approval }) {
  const [reason, setReason] = useState("");
  const route = approval.chatId
    ? "POST /v1/chats/{chatId}/approvals/{id}"
    : "POST /v1/runs/{id}/approvals/{approvalId}";
  const answer = (approved: boolean) => () =>
    api.approvals.answer(approval, { approved, reason: reason.trim() || undefined });
  return (
    <>
      <Value label="Will run with" value={approval.input ?? null} />
      {useCan()(route) && (
        <footer>
          <input
            aria-label="Reason"
            placeholder="Reason (optional)"
            value={reason}
            onChange={(event) => setReason(event.target.value)}
          />
          <Action route={route} label="Deny" icon={X} run={answer(false)} done={`Denied ${approval.toolName}`} />
          <Action
            route={route}
            label="Approve"
            icon={Check}
            look="primary"
            run={answer(true)}
            done={`Approved ${approval.toolName}`}
          />
        </footer>
      )}
    </>
  );
}

function Outcome({ approval: { input, actor, reason, resolvedAt } }: { approval: Approval }) {
  return (
    <>
      <Value label="Input" value={input} />
      <p className="dim">
        {actor ? `Answered by ${actor}` : "Ended"} <Time at={resolvedAt} />
        {reason && `: ${reason}`}
      </p>
    </>
  );
}
