import { type DynamicToolUIPart, getToolName, isToolUIPart, type ToolUIPart, type UIMessage } from "ai";

/** Undefined once the conversation has moved past the message. */
type Answer = ((answer: { id: string; approved: boolean }) => void) | undefined;

const TITLES: Record<string, string> = { lookupOrder: "Order lookup", refund: "Refund", research: "Research subtask" };

const STATES: Record<ToolUIPart["state"], string> = {
  "input-streaming": "Preparing",
  "input-available": "Working",
  "approval-requested": "Needs your approval",
  "approval-responded": "Working",
  "output-available": "Done",
  "output-error": "Failed",
  "output-denied": "Did not run",
};

export function Message({ message, answer }: { message: UIMessage; answer: Answer }) {
  // Parts are only ever added at the end, so their positions are stable keys.
  const parts = message.parts.map((part, position) => ({ part, key: `${position}` }));
  return (
    <article className={`message ${message.role}`} aria-label={message.role === "user" ? "You" : "Support"}>
      {parts.map(({ part, key }) => {
        if (part.type === "text") return <p key={key}>{part.text}</p>;
        return isToolUIPart(part) ? <ToolCall key={key} part={part} answer={answer} /> : null;
      })}
    </article>
  );
}

function ToolCall({ part, answer }: { part: ToolUIPart | DynamicToolUIPart; answer: Answer }) {
  const name = getToolName(part);
  const state = part.state === "approval-requested" && !answer ? "output-denied" : part.state;
  const fields = Object.entries({ ...(part.input as object), ...(part.output as object) });
  return (
    <section className={`tool ${state}`} aria-label={TITLES[name] ?? name}>
      <header>
        <strong>{TITLES[name] ?? name}</strong>
        <span className="state">{STATES[state]}</span>
      </header>
      <dl>
        {fields.map(([field, value]) => (
          <div key={field}>
            <dt>{field}</dt>
            <dd>{Array.isArray(value) ? value.join(", ") : String(value)}</dd>
          </div>
        ))}
      </dl>
      {part.errorText && <p className="reason">{part.errorText}</p>}
      {part.state === "approval-requested" && answer && (
        <footer>
          <button type="button" className="primary" onClick={() => answer({ id: part.approval.id, approved: true })}>
            Approve
          </button>
          <button type="button" onClick={() => answer({ id: part.approval.id, approved: false })}>
            Deny
          </button>
        </footer>
      )}
    </section>
  );
}
