import { Bell, KeyRound, Pause, Pencil, Play, Plus, Send, Trash2 } from "lucide-react";
import { api } from "../api/client.ts";
import { LIVE, useList } from "../api/queries.ts";
import type { AlertDestination } from "../api/types.ts";
import type { FormValues } from "../lib/form.ts";
import { count, plural } from "../lib/format.ts";
import { Action, FormAction } from "../ui/actions.tsx";
import { Status, Time } from "../ui/labels.tsx";
import { Card } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { DestinationFields, readDestination, TYPES } from "./alert-fields.tsx";
import { useSecrets } from "./secret.tsx";

function problemOf({ state, delivery }: AlertDestination): string | undefined {
  return state === "failing" || state === "disabled" ? delivery.lastError?.message : undefined;
}

const COLUMNS: Column<AlertDestination>[] = [
  {
    name: "Destination",
    look: ["grow"],
    cell: (one) => (
      <div className="two-lines">
        <strong className="wrapping">{one.name}</strong>
        <small title={problemOf(one)}>
          {problemOf(one) ?? `${TYPES[one.type]} · ${one.origin ?? one.to.join(", ")}`}
        </small>
      </div>
    ),
  },
  { name: "Sends", look: ["extra", "dim"], cell: ({ events }) => plural(events.length, "event") },
  {
    name: "State",
    cell: ({ state, enabled, delivery: { waiting, dropped } }) => (
      <div className="two-lines">
        <Status of={state} />
        {waiting > 0 && <small>{`${count(waiting)} ${enabled ? "waiting" : "held"}`}</small>}
        {waiting === 0 && dropped > 0 && <small>{`${count(dropped)} dropped`}</small>}
      </div>
    ),
  },
  { name: "Last sent", look: ["extra", "number", "dim"], cell: ({ delivery }) => <Time at={delivery.lastSuccessAt} /> },
];

export function Alerts() {
  const list = useList(["alerts"], (cursor) => api.alerts.list({ cursor }), { every: LIVE * 3 });
  const { shown, show } = useSecrets();
  function reveal({ name, secret }: { name: string; secret: string | null }) {
    if (secret) show({ label: `Signing secret of ${name}`, value: secret });
  }
  const create = (form: FormValues) =>
    api.alerts.create({ ...readDestination(form), type: form.raw("type") as AlertDestination["type"] }).then(reveal);
  const controls: Column<AlertDestination> = {
    name: "Actions",
    look: ["controls"],
    cell: (one) => <Controls destination={one} rotate={() => api.alerts.rotateSecret(one.id).then(reveal)} />,
  };
  return (
    <>
      {shown}
      <Card
        title="Alert destinations"
        aside={
          <FormAction
            route="POST /v1/alerts/destinations"
            label="New destination"
            icon={Plus}
            look="primary"
            title="New alert destination"
            submit="Add destination"
            done="Added the destination"
            run={create}
          >
            <DestinationFields />
          </FormAction>
        }
      >
        <ListTable
          label="Alert destinations"
          list={list}
          columns={[...COLUMNS, controls]}
          keyOf={({ id }) => id}
          empty={
            <Empty icon={Bell} title="Nobody is told when something fails">
              Add a Slack channel, a webhook or an email address.
            </Empty>
          }
        />
      </Card>
    </>
  );
}

async function sendTest(id: string): Promise<void> {
  const { ok, error } = await api.alerts.test(id);
  if (!ok) throw new Error(`The test was not delivered. ${error}`);
}

function Controls({ destination, rotate }: { destination: AlertDestination; rotate(): Promise<void> }) {
  const { id, name, type, enabled } = destination;
  const quiet = { bare: true, look: "quiet" } as const;
  const changing = { ...quiet, route: "PATCH /v1/alerts/destinations/{id}" } as const;
  return (
    <div className="actions folding">
      {type === "webhook" && (
        <FormAction
          {...quiet}
          route="POST /v1/alerts/destinations/{id}/rotate-secret"
          label="Rotate the secret"
          icon={KeyRound}
          title={`Give ${name} a new signing secret?`}
          submit="Rotate secret"
          run={rotate}
        >
          <p>For a day, messages are signed with the old one too.</p>
        </FormAction>
      )}
      <Action
        {...quiet}
        route="POST /v1/alerts/destinations/{id}/test"
        label="Send a test"
        icon={Send}
        done="The test was delivered"
        run={() => sendTest(id)}
      />
      <Action
        {...changing}
        label={enabled ? "Pause" : "Resume"}
        icon={enabled ? Pause : Play}
        done={enabled ? "Paused the destination. Its alerts are held" : "Resumed the destination"}
        run={() => api.alerts.update(id, { enabled: !enabled })}
      />
      <FormAction
        {...changing}
        label="Edit"
        icon={Pencil}
        title={`Edit ${name}`}
        submit="Save destination"
        done="Saved the destination"
        run={(form) => api.alerts.update(id, { ...readDestination(form), ifRevision: form.number("revision") })}
      >
        <DestinationFields saved={destination} />
      </FormAction>
      <FormAction
        {...quiet}
        route="DELETE /v1/alerts/destinations/{id}"
        label="Delete"
        icon={Trash2}
        title={`Delete ${name}?`}
        submit="Delete destination"
        danger
        done="Deleted the destination"
        run={() => api.alerts.delete(id)}
      >
        <p>Alerts that are yet to reach it are dropped.</p>
      </FormAction>
    </div>
  );
}
