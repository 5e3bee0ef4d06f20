import { ListChecks, Pause, Play, SlidersHorizontal, Undo2 } from "lucide-react";
import { api } from "../api/client.ts";
import { LIVE, useRead } from "../api/queries.ts";
import type { Queue } from "../api/types.ts";
import type { FormValues } from "../lib/form.ts";
import { count, exactDuration, NONE } from "../lib/format.ts";
import { Action, FormAction } from "../ui/actions.tsx";
import { Input } from "../ui/fields.tsx";
import { Badge, Status } from "../ui/labels.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";

const busiest = ({ keys }: Queue) =>
  keys
    .filter(({ tenant, key, queued }) => (tenant || key) && queued > 0)
    .slice(0, 3)
    .map(({ tenant, key, queued }) => `${[tenant, key].filter(Boolean).join("/")} ${count(queued)}`)
    .join(" · ");

const COLUMNS: Column<Queue>[] = [
  {
    name: "Queue",
    look: ["grow"],
    cell: (queue) => (
      <>
        <strong>{queue.name}</strong> {queue.overridden && <Badge tone="accent">Overridden</Badge>}
        <span className="after">
          {queue.pausedBy.length > 0 ? `Waits for ${queue.pausedBy.join(", ")}` : busiest(queue)}
        </span>
      </>
    ),
  },
  {
    name: "State",
    cell: ({ paused, pausedBy }) => <Status of={paused || pausedBy.length > 0 ? "paused" : "active"} />,
  },
  { name: "Queued", look: ["number"], cell: ({ queued }) => count(queued) },
  {
    name: "Running",
    look: ["number", "extra"],
    cell: ({ running, concurrency: { total } }) => count(running) + (total === null ? "" : ` of ${count(total)}`),
  },
  { name: "For each key", look: ["number", "extra"], cell: ({ concurrency }) => count(concurrency.perKey) },
  {
    name: "Rate limit",
    look: ["number", "extra"],
    cell: ({ rateLimit }) => (rateLimit ? `${count(rateLimit.limit)} in ${exactDuration(rateLimit.perMs)}` : NONE),
  },
  { name: "Actions", look: ["controls"], cell: (queue) => <Controls queue={queue} /> },
];

export function QueueTable({ only }: { only?: string[] }) {
  const queues = useRead(["queues"], () => api.queues.list(), { every: LIVE });
  return (
    <Loaded from={queues}>
      {({ data }) => (
        <Table
          label="Queues"
          rows={data.filter(({ name }) => only?.includes(name) ?? true)}
          columns={COLUMNS}
          keyOf={({ name }) => name}
          empty={
            <Empty icon={ListChecks} title="No queues" code="task({ id, concurrency: { total: 10 }, run })">
              A task has a queue once it has a limit. Then it can be paused, and its limits changed, from here.
            </Empty>
          }
        />
      )}
    </Loaded>
  );
}

function readLimits(form: FormValues) {
  const [total, perKey, limit] = ["total", "perKey", "limit"].map((name) => form.number(name));
  return {
    concurrency: (total ?? perKey) === undefined ? undefined : { total, perKey },
    rateLimit: limit === undefined ? undefined : { limit, per: form.text("per") ?? "1m" },
  };
}

function Controls({ queue: { name, paused, overridden, concurrency, rateLimit } }: { queue: Queue }) {
  const limit = { type: "number", min: 1, placeholder: "As in the code" };
  return (
    <div className="actions">
      {overridden && (
        <Action
          bare
          look="quiet"
          route="DELETE /v1/queues/{name}/override"
          label={`Restore the code's limits for ${name}`}
          icon={Undo2}
          done="Restored the code's limits"
          run={() => api.queues.override(name, null)}
        />
      )}
      <FormAction
        bare
        look="quiet"
        route="PUT /v1/queues/{name}/override"
        label={`Change the limits of ${name}`}
        icon={SlidersHorizontal}
        title={`Limits of ${name}`}
        submit="Save limits"
        done="Saved the limits"
        run={(form) => api.queues.override(name, readLimits(form))}
      >
        <p className="dim">These replace the code's limits, through deploys, until you restore them.</p>
        <div className="pair">
          <Input {...limit} name="total" label="Runs at once" defaultValue={concurrency.total ?? ""} />
          <Input {...limit} name="perKey" label="For each key" defaultValue={concurrency.perKey ?? ""} />
          <Input {...limit} name="limit" label="Starts" defaultValue={rateLimit?.limit} />
          <Input
            name="per"
            label="In any"
            placeholder="1m"
            defaultValue={rateLimit ? exactDuration(rateLimit.perMs) : ""}
          />
        </div>
      </FormAction>
      <Action
        bare
        look="quiet"
        route={paused ? "POST /v1/queues/{name}/resume" : "POST /v1/queues/{name}/pause"}
        label={paused ? "Resume" : "Pause"}
        icon={paused ? Play : Pause}
        done={paused ? `Resumed ${name}` : `Paused ${name}. Runs that are executing go on`}
        run={() => (paused ? api.queues.resume(name) : api.queues.pause(name))}
      />
    </div>
  );
}
