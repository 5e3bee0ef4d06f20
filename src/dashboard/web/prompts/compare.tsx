import { api } from "../api/client.ts";
import { useRead } from "../api/queries.ts";
import type { Prompt, PromptVersion } from "../api/types.ts";
import { useParams } from "../lib/url.ts";
import { FilterSelect } from "../ui/filters.tsx";
import { Card } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Diff } from "./diff.tsx";

const settingsOf = ({ model, settings }: PromptVersion) =>
  Object.entries({ model, ...settings })
    .flatMap(([name, value]) => (value === null ? [] : `${name}: ${JSON.stringify(value)}`))
    .join("\n");

export function Compare({ prompt: { id, code, override }, versions }: { prompt: Prompt; versions: PromptVersion[] }) {
  const [params, setParams] = useParams("from", "to");
  const to = Number(params.to ?? (override ?? code).version);
  const earlier = versions.find(({ version }) => version < to)?.version ?? to;
  const from = Number(params.from ?? (to === code.version ? earlier : code.version));
  const pair = useRead(["prompt pair", id, from, to], () =>
    Promise.all([api.prompts.version(id, from), api.prompts.version(id, to)]),
  );
  const options = versions.map(({ version }) => [String(version), `v${version}`] as const);
  return (
    <Card
      title={from === to ? `Text of v${to}` : "Changes"}
      aside={
        options.length > 1 && (
          <>
            <FilterSelect
              label="From version"
              options={options}
              value={String(from)}
              onChange={(from) => setParams({ from })}
            />
            <span className="dim">to</span>
            <FilterSelect
              label="To version"
              options={options}
              value={String(to)}
              onChange={(to) => setParams({ to })}
            />
          </>
        )
      }
    >
      <Loaded from={pair}>
        {([before, after]) => (
          <>
            <Diff before={before.content} after={after.content} />
            <Diff before={settingsOf(before)} after={settingsOf(after)} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
