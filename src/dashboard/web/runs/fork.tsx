import { GitFork } from "lucide-react";
import { useId, useState } from "react";
import { useLocation } from "wouter";
import { api } from "../api/client.ts";
import { useList } from "../api/queries.ts";
import { path } from "../lib/url.ts";
import { FormAction } from "../ui/actions.tsx";
import { Input, Options } from "../ui/fields.tsx";

export function Fork({ id }: { id: string }) {
  const [, navigate] = useLocation();
  return (
    <FormAction
      route="POST /v1/runs/{id}/fork"
      label="Fork"
      icon={GitFork}
      title="Fork this run?"
      submit="Start a fork"
      run={async (form) => {
        const fork = await api.runs.fork(id, { from: form.raw("from").trim(), idempotencyKey: form.raw("once") });
        navigate(path`/runs/${fork.id}`);
      }}
    >
      <p>
        A new run keeps the results from before a step, and does that step and the rest again. Approvals are asked for
        again.
      </p>
      <ForkPoint id={id} />
    </FormAction>
  );
}

function ForkPoint({ id }: { id: string }) {
  const list = useId();
  // One fork for each time that the dialog is opened, however often it is sent.
  const [once] = useState(() => crypto.getRandomValues(new Uint32Array(2)).join("-"));
  const spans = useList(["trace", id], (cursor) => api.runs.trace(id, { cursor }), { all: true, every: false });
  const keys = (spans.data ?? []).flatMap(({ runId, attributes: { key } }) =>
    runId === id && typeof key === "string" ? key : [],
  );
  return (
    <>
      <Input
        required
        name="from"
        label="From step"
        list={list}
        hint="Its name, or its key if several share the name."
      />
      <datalist id={list}>
        <Options options={[...new Set(keys)]} />
      </datalist>
      <input type="hidden" name="once" value={once} />
    </>
  );
}
