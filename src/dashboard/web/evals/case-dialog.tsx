import { Link } from "wouter";
import { api } from "../api/client.ts";
import { useRead } from "../api/queries.ts";
import type { EvalResult } from "../api/types.ts";
import { dollars, duration, percent } from "../lib/format.ts";
import { path } from "../lib/url.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Value } from "../ui/value.tsx";

export function CaseDialog({
  result,
  baseline,
  onClose,
}: {
  result: EvalResult;
  baseline: string | null;
  onClose(): void;
}) {
  const { id, input, expected } = result.case;
  return (
    <Dialog wide title={`Case ${id}`} onClose={onClose}>
      <div className="dialog-body">
        <div className="pair">
          <Value label="Input" value={input} />
          <Value label="Expected" value={expected} />
        </div>
        <div className={baseline ? "pair" : undefined}>
          {baseline && <Baseline evalId={baseline} caseId={id} />}
          <Trials title="This eval" result={result} />
        </div>
      </div>
    </Dialog>
  );
}

async function findResult(evalId: string, caseId: string): Promise<EvalResult | null> {
  for await (const result of api.evals.results(evalId)) if (result.case.id === caseId) return result;
  return null;
}

function Baseline({ evalId, caseId }: { evalId: string; caseId: string }) {
  const found = useRead(["eval case", evalId, caseId], () => findResult(evalId, caseId));
  return (
    <Loaded from={found}>
      {(result) =>
        result ? (
          <Trials title="Baseline" result={result} />
        ) : (
          <p className="dim">The baseline does not have this case.</p>
        )
      }
    </Loaded>
  );
}

function Trials({ title, result: { trials } }: { title: string; result: EvalResult }) {
  return (
    <section className="stack" aria-label={title}>
      <h3>{title}</h3>
      {trials.map(({ runId, output, toolCalls, error, scores, durationMs, cost }, index) => (
        <div key={runId ?? index} className="stack">
          <Value label={error ? "Error" : "Output"} value={error ?? output} />
          <Facts
            items={{
              ...Object.fromEntries(
                scores.map(({ scorer, value, reason, error }) => [
                  scorer,
                  [percent(value), error ?? reason].filter(Boolean).join(" · "),
                ]),
              ),
              Took: `${duration(durationMs)} · ${dollars(cost)}`,
              Trace: runId && <Link href={path`/runs/${runId}`}>Open the run</Link>,
            }}
          />
          {Array.isArray(toolCalls) && toolCalls.length > 0 && (
            <details>
              <summary>Tool calls</summary>
              <Value label="Tool calls" value={toolCalls} />
            </details>
          )}
        </div>
      ))}
    </section>
  );
}
