import { Play, Plus, X } from "lucide-react";
import { type Ref, useImperativeHandle, useRef, useState } from "react";
import { api } from "../api/client.ts";
import { useRead } from "../api/queries.ts";
import { FormValues } from "../lib/form.ts";
import { Button } from "../ui/button.tsx";
import { Input, Options, Select } from "../ui/fields.tsx";
import { Tags } from "../ui/labels.tsx";
import { COMPARISONS, type Condition, conditionsIn, type Draft, PARTS } from "./question.ts";

const SOURCES = [
  ["runs", "Runs"],
  ["turns", "Chat turns"],
  ["modelCalls", "Model calls"],
  ["scores", "Scores"],
] as const;

/** `ref` is given a function that reads the query as it stands in the form. */
export function Builder({ draft, onAsk, ref }: { draft: Draft; onAsk(draft: Draft): void; ref: Ref<() => Draft> }) {
  const [from, setFrom] = useState(draft.from);
  const [conditions, setConditions] = useState(() => conditionsIn(draft.where));
  const sources = useRead(["query fields"], () => api.traces.fields()).data?.data;
  const fields = sources?.find((source) => source.from === from)?.fields.map(({ name }) => name) ?? [];
  const text = (name: keyof Draft) => ({ name, className: "mono", defaultValue: draft[name] });
  const element = useRef<HTMLFormElement>(null);
  function read(): Draft {
    const form = new FormValues(element.current as HTMLFormElement);
    const where = conditions.map((condition) => condition.join(" ")).join("\n") || undefined;
    return { ...Object.fromEntries(PARTS.map((part) => [part, form.text(part)])), where };
  }
  useImperativeHandle(ref, () => read);
  return (
    <form
      ref={element}
      className="card padded stack"
      onSubmit={(event) => {
        event.preventDefault();
        onAsk(read());
      }}
    >
      <div className="builder">
        <Select
          name="from"
          label="From"
          options={SOURCES}
          value={from}
          onChange={(event) => setFrom(event.target.value)}
        />
        <Input {...text("select")} label="Select" placeholder="count" />
        <Input {...text("groupBy")} label="Group by" />
        <Input {...text("orderBy")} label="Order by" />
        <Input {...text("since")} label="Since" placeholder="24h" />
        <Input {...text("bucket")} label="Time bucket" placeholder="None" />
        <Input {...text("limit")} label="Limit" type="number" min={1} placeholder="1000" />
      </div>
      {conditions.map((condition, index) => (
        <ConditionRow
          // biome-ignore lint/suspicious/noArrayIndexKey: a row holds no state of its own
          key={index}
          condition={condition}
          fields={fields}
          onChange={(...replacement) => setConditions(conditions.toSpliced(index, 1, ...replacement))}
        />
      ))}
      <div className="actions">
        <Button type="submit" look="primary" icon={Play} label="Run query" />
        <Button
          icon={Plus}
          label="Add a filter"
          onClick={() => setConditions([...conditions, [fields[0] ?? "id", "is", ""]])}
        />
      </div>
      <details>
        <summary>Fields and functions</summary>
        <div className="stack">
          <Tags tags={fields} />
          <p className="dim">
            Select fields, <code>count</code>, or <code>sum</code>, <code>mean</code>, <code>min</code>,{" "}
            <code>max</code>, <code>distinct</code> or <code>p50</code> to <code>p99.9</code> of a field, with commas.
            To order from the highest, begin with a minus. Since takes how long ago, or a date.
          </p>
        </div>
      </details>
    </form>
  );
}

/** `onChange` is given nothing when the row is removed. */
function ConditionRow(props: { condition: Condition; fields: string[]; onChange(...replacement: Condition[]): void }) {
  const { condition, fields, onChange } = props;
  const control = (index: number, label: string) => ({
    "aria-label": label,
    value: condition[index],
    onChange: (event: { target: { value: string } }) =>
      onChange(condition.with(index, event.target.value) as Condition),
  });
  return (
    <div className="condition">
      <select {...control(0, "Field")}>
        <Options options={[...new Set([...fields, condition[0]])]} />
      </select>
      <select {...control(1, "Comparison")}>
        <Options options={COMPARISONS} />
      </select>
      <input {...control(2, "Value")} placeholder="A value, or several with commas. Empty is null" />
      <Button bare look="quiet" label="Remove the filter" icon={X} onClick={() => onChange()} />
    </div>
  );
}
