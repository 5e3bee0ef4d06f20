import { useRef, useState } from "react";
import { FormValues, pretty } from "../lib/form.ts";
import { CodeArea, Input, Select, TextArea } from "../ui/fields.tsx";
import { Segments } from "../ui/filters.tsx";
import { toastFailure } from "../ui/toasts.tsx";
import { fieldsOf, readFields, type Schema, type SchemaField } from "./schema.ts";

const AS_JSON = "$json";

export function readSchemaForm(schema: Schema | null, form: FormValues, label: string): unknown {
  return form.has(AS_JSON) ? form.json(AS_JSON, label) : readFields(schema ?? {}, form);
}

/** A value as fields or as JSON, which carries over from one to the other. It goes inside a form. */
export function SchemaForm({ schema, label, initial }: { schema: Schema | null; label: string; initial?: unknown }) {
  const fields = fieldsOf(schema ?? {});
  const [{ view, value }, setState] = useState({ view: fields.length > 0 ? "form" : "json", value: initial });
  const fieldset = useRef<HTMLFieldSetElement>(null);

  function show(view: string) {
    try {
      setState({
        view,
        value: readSchemaForm(schema, new FormValues(fieldset.current?.form as HTMLFormElement), label),
      });
    } catch (error) {
      toastFailure(error as Error);
    }
  }

  return (
    <fieldset ref={fieldset} className="stack" aria-label={label}>
      {fields.length > 0 && (
        <Segments
          label="Edit as"
          options={[
            ["form", "Form"],
            ["json", "JSON"],
          ]}
          value={view}
          onChange={show}
        />
      )}
      {view === "json" ? (
        <CodeArea name={AS_JSON} label={label} rows={8} placeholder="{}" defaultValue={pretty(value)} />
      ) : (
        fields.map((field) => (
          <Control key={field.name} field={field} value={field.keys.reduce((at, key) => Object(at)[key], value)} />
        ))
      )}
    </fieldset>
  );
}

function Control({
  field: { name, control, choices, required, schema },
  value,
}: {
  field: SchemaField;
  value: unknown;
}) {
  const fallback = schema.default === undefined ? "Optional" : `Default: ${JSON.stringify(schema.default)}`;
  const common = { name, label: name, required, hint: schema.description };
  const typed = { ...common, placeholder: required ? undefined : fallback };
  if (control === "choice") {
    const options = choices.map((choice) => [JSON.stringify(choice), String(choice)] as const);
    return (
      <Select {...common} options={[["", required ? "Choose…" : fallback], ...options]} defaultValue={pretty(value)} />
    );
  }
  if (control === "json") return <CodeArea {...typed} label={`${name} (JSON)`} rows={2} defaultValue={pretty(value)} />;
  if (control === "text") return <TextArea {...typed} rows={1} defaultValue={String(value ?? "")} />;
  const bounds = { min: schema.minimum, max: schema.maximum, step: schema.type === "integer" ? 1 : "any" };
  return <Input {...typed} {...bounds} type="number" defaultValue={String(value ?? "")} />;
}
