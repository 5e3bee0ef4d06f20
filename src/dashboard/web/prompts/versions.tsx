import { History } from "lucide-react";
import { api } from "../api/client.ts";
import { type List, SLOW, useRead } from "../api/queries.ts";
import type { Prompt, PromptVersion } from "../api/types.ts";
import { count, dollars, duration, NONE, percent } from "../lib/format.ts";
import { useParams } from "../lib/url.ts";
import { FormAction } from "../ui/actions.tsx";
import { Segments } from "../ui/filters.tsx";
import { Badge } from "../ui/labels.tsx";
import { Card } from "../ui/page.tsx";
import { PeriodFilter } from "../ui/period.tsx";
import { Loaded } from "../ui/states.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { asSeen, Reason, Share } from "./rollout.tsx";

/** Each version's cost, latency and scores, side by side. */
export function Versions({ prompt, versions }: { prompt: Prompt; versions: List<PromptVersion> }) {
  const { id, code, override } = prompt;
  const [{ since = "7d", traffic }, setParams] = useParams("since", "traffic");
  const query = { since, traffic: traffic as "evals" | undefined };
  const stats = useRead(["prompt stats", id, query], () => api.prompts.stats(id, query), { every: SLOW });
  const of = ({ version }: PromptVersion) => stats.data?.data.find((row) => row.version === version);
  const scorers = new Set(stats.data?.data.flatMap(({ scores }) => scores.map(({ scorer }) => scorer)));

  const columns: Column<PromptVersion>[] = [
    {
      name: "Version",
      cell: ({ version }) => (
        <>
          <strong>v{version}</strong> {version === code.version && <Badge>In code</Badge>}
          {version === override?.version && <Badge tone="accent">Override</Badge>}
        </>
      ),
    },
    { name: "Model", look: ["grow", "dim", "extra"], cell: ({ model }) => model ?? NONE },
    { name: "Calls", look: ["number"], cell: (row) => count(of(row)?.calls ?? 0) },
    { name: "Failed", look: ["number", "extra"], cell: (row) => count(of(row)?.failedCalls) },
    { name: "Cost a call", look: ["number"], cell: (row) => dollars(of(row)?.costPerCall) },
    { name: "Median", look: ["number", "extra"], cell: (row) => duration(of(row)?.p50Ms) },
    { name: "p95", look: ["number", "extra"], cell: (row) => duration(of(row)?.p95Ms) },
    ...[...scorers].map(
      (name): Column<PromptVersion> => ({
        name,
        look: ["number", "extra"],
        cell(row) {
          const score = of(row)?.scores.find(({ scorer }) => scorer === name);
          if (!score) return NONE;
          return (
            <>
              {percent(score.mean)} <small className="dim">of {count(score.count)}</small>
            </>
          );
        },
      }),
    ),
    {
      name: "Actions",
      look: ["controls"],
      cell: ({ version }) =>
        version !== code.version && version !== override?.version && <Serve prompt={prompt} version={version} />,
    },
  ];
  return (
    <Card
      title="Versions"
      aside={
        <>
          <Segments
            label="Traffic"
            options={[
              ["", "Real"],
              ["evals", "Evals"],
            ]}
            value={traffic}
            onChange={(traffic) => setParams({ traffic })}
          />
          <PeriodFilter value={since} onChange={(since) => setParams({ since })} />
        </>
      }
    >
      {stats.error && <Loaded from={stats}>{() => null}</Loaded>}
      <ListTable label="Versions" list={versions} columns={columns} keyOf={({ version }) => version} />
    </Card>
  );
}

function Serve({ prompt, version }: { prompt: Prompt; version: number }) {
  return (
    <FormAction
      bare
      look="quiet"
      route="PUT /v1/prompts/{id}/override"
      label={`Roll back to v${version}`}
      icon={History}
      title={`Roll back to v${version}?`}
      submit="Roll back"
      done={`Serving v${version}`}
      run={(form) =>
        api.prompts.override(prompt.id, {
          ...asSeen(prompt),
          version,
          percentage: form.number("percentage"),
          reason: form.text("reason"),
        })
      }
    >
      <Share initial={100} />
      <Reason />
    </FormAction>
  );
}
