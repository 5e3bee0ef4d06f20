import { useQuery } from "@tanstack/react-query";
import { Ban, Trash2 } from "lucide-react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client.ts";
import { SLOW } from "../api/queries.ts";
import type { Eval } from "../api/types.ts";
import { count, dollars, duration, percent, plural, points, shortId } from "../lib/format.ts";
import { path, useId } from "../lib/url.ts";
import { Action, FormAction } from "../ui/actions.tsx";
import { Badge, Status, Time } from "../ui/labels.tsx";
import { Facts, Page, Stat } from "../ui/page.tsx";
import { Loaded, Notice } from "../ui/states.tsx";
import { Cases } from "./cases.tsx";
import { targetName } from "./data.ts";

export default function EvalPage() {
  const id = useId();
  const report = useQuery({
    queryKey: ["eval", id],
    queryFn: () => api.evals.retrieve(id),
    refetchInterval: ({ state }) => !!state.data && (state.data.status === "running" ? 1000 : SLOW),
  });
  const { data } = report;
  return (
    <Page
      layout="document"
      parent={["Evals", "/evals"]}
      title={data ? [data.name, data.label].filter(Boolean).join(" · ") : shortId(id)}
      badge={data && <Status of={data.status} />}
      actions={data && <Controls report={data} />}
    >
      <Loaded from={report} noun="eval">
        {(data) => (
          <>
            <Summary report={data} />
            {data.error && <Notice tone="bad">{data.error}</Notice>}
            {data.blockedTools.length > 0 && (
              <Notice tone="warn">
                These tools did not run: {data.blockedTools.join(", ")}. Mock each, or list it in the eval’s liveTools.
              </Notice>
            )}
            {data.status === "running" && (
              <progress aria-label="Trials done" value={data.progress.done} max={data.progress.total} />
            )}
            <div className="stats">
              {data.scores.map((score) => (
                <Score key={score.scorer} score={score} />
              ))}
            </div>
            <Cases report={data} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Summary({ report }: { report: Eval }) {
  const { id, target, dataset, baseline, prompts, promptsUsed, progress, latency, cost, createdAt } = report;
  return (
    <Facts
      row
      items={{
        Target: targetName(target),
        Dataset: dataset && <Link href={path`/evals/datasets/${dataset}`}>{dataset}</Link>,
        Prompts: promptsUsed?.map(({ id, version }) => `${id} v${version}`).join(", "),
        "Prompts pinned":
          !promptsUsed?.length &&
          Object.entries(prompts)
            .map(([name, version]) => `${name} v${version}`)
            .join(", "),
        Baseline: baseline && <Link href={path`/evals/${baseline}`}>{shortId(baseline)}</Link>,
        Trials: `${count(progress.done)} of ${count(progress.total)}${progress.failed ? `, ${count(progress.failed)} failed` : ""}`,
        Latency: `${duration(latency.p50Ms)} median, ${duration(latency.p95Ms)} p95`,
        Cost: cost && `${dollars(cost.target)}${cost.scorers ? `, and ${dollars(cost.scorers)} to score` : ""}`,
        Started: <Time at={createdAt} />,
        Run: <Link href={path`/runs/${id}`}>{shortId(id)}</Link>,
      }}
    />
  );
}

/** A difference is coloured only if its interval leaves out zero. */
function Score({ score: { scorer, mean, low, high, errors, difference } }: { score: Eval["scores"][number] }) {
  const tone = (difference?.low ?? 0) > 0 ? "good" : (difference?.high ?? 0) < 0 ? "bad" : "plain";
  return (
    <Stat label={scorer} value={percent(mean)}>
      {low !== null && <p>{`95% interval: ${percent(low)} to ${percent(high)}`}</p>}
      {errors > 0 && <p>{plural(errors, "trial")} could not be scored</p>}
      {difference && (
        <p>
          <Badge tone={tone}>{points(difference.mean)}</Badge> {difference.better} better, {difference.worse} worse
          {tone === "plain" && !!difference.mean && ". It may be chance"}
        </p>
      )}
    </Stat>
  );
}

function Controls({ report: { id, status } }: { report: Eval }) {
  const [, navigate] = useLocation();
  return status === "running" ? (
    <Action
      route="POST /v1/evals/{id}/cancel"
      label="Cancel"
      icon={Ban}
      done="Canceled the eval"
      run={async () => {
        const { status } = await api.evals.cancel(id);
        if (status === "completed" || status === "failed")
          throw new Error(`Nothing was canceled. The eval had already ${status}.`);
      }}
    />
  ) : (
    <FormAction
      bare
      look="quiet"
      route="DELETE /v1/evals/{id}"
      label="Delete"
      icon={Trash2}
      title="Delete this eval?"
      submit="Delete eval"
      danger
      done="Deleted the eval"
      run={() => api.evals.delete(id).then(() => navigate("/evals"))}
    >
      <p>Its results are erased. This cannot be undone.</p>
    </FormAction>
  );
}
