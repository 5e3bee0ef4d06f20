import { useMutation } from "@tanstack/react-query";
import { Pencil } from "lucide-react";
import { useRef, useState } from "react";
import { api } from "../api/client.ts";
import type { Prompt, PromptVersion } from "../api/types.ts";
import { FormValues, pretty } from "../lib/form.ts";
import { useSettled } from "../lib/settled.ts";
import { FormAction } from "../ui/actions.tsx";
import { Button } from "../ui/button.tsx";
import { CodeArea, Input } from "../ui/fields.tsx";
import { Notice } from "../ui/states.tsx";
import { Value } from "../ui/value.tsx";
import { Diff } from "./diff.tsx";
import { asSeen, Reason, Share } from "./rollout.tsx";

const unixLines = (text: string) => text.replaceAll("\r\n", "\n");

/** Only what differs from the code, so that the rest goes on following it. */
function readDraft(form: FormValues, code: PromptVersion) {
  const [content, model] = [unixLines(form.raw("content")), form.text("model")];
  const given = form.json<Record<string, unknown>>("settings", "Settings") ?? {};
  const changed = Object.keys({ ...code.settings, ...given })
    .filter((name) => pretty(given[name]) !== pretty(code.settings[name]))
    .map((name) => [name, given[name] ?? null]);
  return {
    content: content === unixLines(code.content) ? undefined : content,
    model: model === code.model ? undefined : model,
    settings: changed.length > 0 ? Object.fromEntries(changed) : undefined,
  };
}

export function OverrideEditor({ prompt }: { prompt: Prompt }) {
  const warned = useRef<{ over: Prompt; of: Prompt }>(undefined);
  async function save(form: FormValues) {
    const draft = readDraft(form, prompt.code);
    if (Object.values(draft).every((value) => value === undefined)) {
      throw new Error("This is the same as the code's prompt. Change its text, its model or a setting.");
    }
    const saving = api.prompts.override(prompt.id, {
      ...draft,
      ...asSeen(warned.current?.over === prompt ? warned.current.of : prompt),
      percentage: form.number("percentage"),
      reason: form.text("reason"),
    });
    await saving.catch(async (error) => {
      if (error.code !== "prompt_conflict") throw error;
      // The draft must not be lost to a conflict, so a second save may replace what the first was warned of.
      warned.current = { over: prompt, of: await api.prompts.retrieve(prompt.id) };
      const { override } = warned.current.of;
      const what = override
        ? `${override.actor ?? "Someone"} has changed the override, to v${override.version}`
        : "Someone has removed the override";
      throw new Error(`${what}. Save again to serve yours instead.`);
    });
  }
  return (
    <FormAction
      wide
      route="PUT /v1/prompts/{id}/override"
      label={prompt.override ? "Edit override" : "Override"}
      icon={Pencil}
      look="primary"
      title={`Override ${prompt.id}`}
      submit="Save override"
      done="Saved. It takes effect within 10 seconds"
      run={save}
    >
      <Fields prompt={prompt} />
    </FormAction>
  );
}

function Fields({ prompt }: { prompt: Prompt }) {
  const { code, override, variables } = prompt;
  const current = override ?? code;
  const [content, setContent] = useState(current.content);
  return (
    <div className="pair">
      <div className="stack">
        <CodeArea
          required
          name="content"
          label="Text"
          rows={9}
          hint={variables.length > 0 && `Variables: ${variables.map((name) => `{{${name}}}`).join(" ")}`}
          value={content}
          onChange={(event) => setContent(event.target.value)}
        />
        <Input
          name="model"
          label="Model"
          placeholder={code.model ?? "Chosen by the code"}
          defaultValue={current.model ?? ""}
        />
        <CodeArea name="settings" label="Settings (JSON)" rows={2} defaultValue={pretty(current.settings)} />
      </div>
      <div className="stack">
        <div className="field">
          <span>Changes from the code</span>
          <Diff before={code.content} after={useSettled(content)} />
        </div>
        <Preview prompt={prompt} />
        <Share initial={override?.percentage ?? 100} />
        <Reason />
      </div>
    </div>
  );
}

function Preview({ prompt: { id, code, variables } }: { prompt: Prompt }) {
  const preview = useMutation({
    mutationFn: async (form: FormValues) =>
      api.prompts.preview(id, {
        ...readDraft(form, code),
        content: form.raw("content"),
        variables: form.json("variables", "Variables"),
      }),
  });
  return (
    <details>
      <summary>Preview with variables</summary>
      <div className="stack">
        <CodeArea
          name="variables"
          label="Variables (JSON)"
          defaultValue={pretty(Object.fromEntries(variables.map((name) => [name, ""])))}
        />
        <Button
          label="Fill in"
          onClick={({ currentTarget }) => preview.mutate(new FormValues(currentTarget.form as HTMLFormElement))}
        />
        {preview.error && <Notice tone="warn">{preview.error.message}</Notice>}
        <Value label="What the model is sent" value={preview.data?.text} />
      </div>
    </details>
  );
}
