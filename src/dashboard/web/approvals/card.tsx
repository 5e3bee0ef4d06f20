import { Check, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { api } from "../api/client.ts";
import type { Approval } from "../api/types.ts";
import { useCan } from "../api/viewer.ts";
import { sentence, shortId, visible } from "../lib/format.ts";
import { originOf } from "../lib/url.ts";
import { Action } from "../ui/actions.tsx";
import { Status, Time } from "../ui/labels.tsx";
import { Value } from "../ui/value.tsx";
import { useFate } from "./source.ts";

interface QuestionProps {
  /** As its run or chat gave it, while it was pending. */
  approval: Approval;
  origin?: ReactNode;
  /** It has left the list that it came from. */
  unlisted: boolean;
  /** That list has all that are pending, so leaving it means that it has ended. */
  certain?: boolean;
}

/** It keeps its size when it ends, or another card's button would slide under the pointer. */
export function Question({ approval, origin, unlisted, certain }: QuestionProps) {
  const [reason, setReason] = useState("");
  const [own, setOwn] = useState<Approval>();
  const fate = useFate(approval, unlisted && !own);
  const answered = own ?? fate?.answered;
  const ended = answered !== undefined || (unlisted && (certain || fate?.waiting === false));

  const route = approval.chatId
    ? "POST /v1/chats/{chatId}/approvals/{id}"
    : "POST /v1/runs/{id}/approvals/{approvalId}";
  const mayAnswer = useCan()(route);
  const answer = (approved: boolean) => async () =>
    setOwn(await api.approvals.answer(approval, { approved, reason: reason.trim() || undefined }));
  return (
    <Frame approval={approval} status={answered?.status ?? (ended ? "ended" : "pending")} origin={origin}>
      <Value label={ended ? "Input" : "Will run with"} value={approval.input ?? null} />
      {approval.rule && <p className="dim">{describeRule(approval.rule)}</p>}
      <footer>
        {ended ? (
          <p role="status">{answered ? <Outcome approval={answered} /> : "It is no longer waiting."}</p>
        ) : mayAnswer ? (
          <>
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
          </>
        ) : (
          <p>Your role cannot answer approvals.</p>
        )}
      </footer>
    </Frame>
  );
}

function describeRule({ claims = {}, notRequester }: NonNullable<Approval["rule"]>): string {
  const needs = Object.entries(claims).map(([name, accepted]) => `whose ${name} is ${[accepted].flat().join(" or ")}`);
  if (notRequester) needs.push("who did not ask for it");
  return needs.length > 0 ? `This is for someone ${needs.join(", and ")}. An admin can always deny it.` : "";
}

export function Answered({ approval }: { approval: Approval }) {
  return (
    <Frame approval={approval} status={approval.status} origin={<Origin approval={approval} />}>
      <Value label="Input" value={approval.input} />
      <p className="dim">
        <Outcome approval={approval} />
      </p>
    </Frame>
  );
}

export function Origin({ approval: { chatId, runId }, name }: { approval: Approval; name?: string }) {
  return (
    <Link href={originOf({ chatId, runId: chatId ? null : runId })}>{name ?? shortId(chatId ?? runId ?? "")}</Link>
  );
}

export function Frame(props: { approval: Approval; status: string; origin?: ReactNode; children: ReactNode }) {
  const { approval, status, origin, children } = props;
  const { toolName, requestedAt, expiresAt } = approval;
  return (
    <article className="approval" data-status={status} aria-label={`Approval of ${toolName}`}>
      <header>
        <h2>{visible(toolName)}</h2>
        <Status of={status === "pending" ? "needs_approval" : status} />
        {origin && <p>{origin}</p>}
        <p>
          Asked <Time at={requestedAt} />
          {status === "pending" && expiresAt && (
            <>
              {" "}
              · Expires <Time at={expiresAt} />
            </>
          )}
        </p>
      </header>
      {children}
    </article>
  );
}

function Outcome({ approval: { status, actor, reason, resolvedAt } }: { approval: Approval }) {
  return (
    <>
      {sentence(status)} {actor && `by ${actor} `}
      <Time at={resolvedAt} />
      {reason && `: ${reason}`}
    </>
  );
}
