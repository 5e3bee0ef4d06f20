import { type ApprovalsState, type InboxApproval, useApprovals } from "stint/react";
import { token } from "./server.ts";
import { Card } from "./tool-call.tsx";

const STATES = {
  pending: "approval-requested",
  approved: "approved",
  denied: "output-denied",
  expired: "output-denied",
  superseded: "output-denied",
} as const;

/** What one company's managers see. Their token can list and answer its approvals, and nothing else. */
export function Inbox() {
  const { approvals, answer, clearAnswered, loaded, error } = useApprovals({ token });
  const pending = approvals.filter(({ status }) => status === "pending").length;
  return (
    <>
      <div className="inbox">
        <h2>Approvals</h2>
        <span className={error ? "notice error" : "notice"} role="status">
          {error?.message ?? (loaded ? `${pending} waiting` : "Loading…")}
        </span>
        <button type="button" className="link" disabled={pending === approvals.length} onClick={clearAnswered}>
          Clear answered
        </button>
      </div>
      <main>
        <div className="log">
          {loaded && approvals.length === 0 && (
            <div className="welcome">
              <p>Nothing is waiting. In this company's chat, ask for a refund of order 1043.</p>
            </div>
          )}
          {approvals.map((approval) => (
            <Request key={approval.key} approval={approval} answer={answer} />
          ))}
        </div>
      </main>
    </>
  );
}

function Request({ approval, answer }: { approval: InboxApproval } & Pick<ApprovalsState, "answer">) {
  const { toolName, input, status, actor, reason, requestedBy, canAnswer, whyNot, error } = approval;
  const outcome = status === "approved" || status === "denied" ? `${status} by ${actor ?? "its chat"}` : status;
  return (
    <Card name={toolName} state={STATES[status]} input={{ ...Object(input), from: requestedBy }} steady>
      {status !== "pending" || whyNot ? (
        <p>{whyNot ?? `It was ${outcome}. ${reason ?? ""}`}</p>
      ) : (
        <footer>
          <button
            type="button"
            className="primary"
            disabled={!canAnswer}
            onClick={() => answer(approval, { approved: true })}
          >
            Approve
          </button>
          <button type="button" disabled={!canAnswer} onClick={() => answer(approval, { approved: false })}>
            Deny
          </button>
          {error && <span className="error">{error.message}</span>}
        </footer>
      )}
    </Card>
  );
}
