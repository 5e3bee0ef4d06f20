import { type DynamicToolUIPart, getToolName, type ToolUIPart, type UIMessage } from "ai";
import type { ReactNode } from "react";
import type { Approval } from "stint/client";
import type { StintChat } from "stint/react";

const TITLES: Record<string, string> = {
  lookupOrder: "Order lookup",
  refund: "Refund",
  research: "Research subtask",
  delivery: "Delivery agent",
  redirect: "Redirect a parcel",
};

const STATES: Record<ToolUIPart["state"], string> = {
  "input-streaming": "Preparing",
  "input-available": "Working",
  "approval-requested": "Needs your approval",
  "approval-responded": "Working",
  "output-available": "Done",
  "output-error": "Failed",
  "output-denied": "Did not run",
};

export function ToolCall({ part, chat }: { part: ToolUIPart | DynamicToolUIPart; chat: StintChat }) {
  const pending = chat.pendingApprovals.find(({ id }) => id === part.approval?.id);
  const progress = part.state === "output-available" && part.preliminary;
  const working = progress || (part.state === "approval-requested" && !pending);
  const output = saidIn(part.output) ?? part.output;
  const result = progress ? { progress: output } : fieldsOf(output);
  return (
    <Card
      name={getToolName(part)}
      state={working ? "input-available" : part.state}
      fields={{ ...fieldsOf(part.input), ...result }}
    >
      {part.errorText && <p className="error">{part.errorText}</p>}
      {pending && <Answers id={pending.id} chat={chat} />}
    </Card>
  );
}

/** An approval that a subtask or a sub-agent asks for. It has no part of its own in this chat's messages. */
export function SubtaskApproval({ approval, chat }: { approval: Approval; chat: StintChat }) {
  return (
    <Card name={approval.toolName} state="approval-requested" fields={fieldsOf(approval.input)}>
      <Answers id={approval.id} chat={chat} />
    </Card>
  );
}

function fieldsOf(value: unknown): object {
  return typeof value === "object" || value === undefined ? { ...value } : { result: value };
}

/** A sub-agent's output, and its progress, is a message of its own. */
function saidIn(output: unknown): string | undefined {
  const { parts } = Object(output) as Partial<UIMessage>;
  return parts && (parts.findLast((part) => part.type === "text")?.text ?? "…");
}

function Card(props: { name: string; state: ToolUIPart["state"]; fields: object; children: ReactNode }) {
  const title = TITLES[props.name] ?? props.name;
  return (
    <section className={`tool ${props.state}`} aria-label={title}>
      <header>
        <strong>{title}</strong>
        <span className="state">{STATES[props.state]}</span>
      </header>
      <dl>
        {Object.entries(props.fields).map(([field, value]) => (
          <div key={field}>
            <dt>{field}</dt>
            <dd>{Array.isArray(value) ? value.join(", ") : String(value)}</dd>
          </div>
        ))}
      </dl>
      {props.children}
    </section>
  );
}

function Answers({ id, chat }: { id: string; chat: StintChat }) {
  return (
    <footer>
      <button type="button" className="primary" onClick={() => chat.addToolApprovalResponse({ id, approved: true })}>
        Approve
      </button>
      <button type="button" onClick={() => chat.addToolApprovalResponse({ id, approved: false })}>
        Deny
      </button>
    </footer>
  );
}
