import { Search } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useAgents, useTasks } from "../api/queries.ts";
import { TYPING_MS } from "../lib/settled.ts";
import { type Option, Options, pairOf } from "./fields.tsx";

interface Filter {
  label: string;
  value: string | undefined;
  onChange(value: string): void;
}

/** With `any`, it has a first option that filters nothing. */
export function FilterSelect(props: Filter & { options: readonly Option[] | undefined; any?: string }) {
  const { label, value = "", onChange, options = [], any } = props;
  const all = any ? [["", any] as const, ...options] : options;
  // An address may name something that is no longer deployed.
  const known = all.some((option) => pairOf(option)[0] === value);
  return (
    <select
      className="filter"
      aria-label={label}
      data-active={any && value ? "" : undefined}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    >
      <Options options={known ? all : [...all, value]} />
    </select>
  );
}

export function TaskFilter(props: Omit<Filter, "label">) {
  return <FilterSelect label="Task" any="Any task" options={useTasks().data?.map(({ id }) => id)} {...props} />;
}

export function AgentFilter(props: Omit<Filter, "label">) {
  return <FilterSelect label="Agent" any="Any agent" options={useAgents().data?.map(({ id }) => id)} {...props} />;
}

export function FilterText({ label, value = "", onChange }: Filter) {
  const [draft, setDraft] = useState<string>();
  const apply = useEffectEvent(onChange);
  useEffect(() => {
    if (draft === undefined) return;
    const timer = setTimeout(() => apply(draft.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [draft]);
  return (
    <label className="filter search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={draft ?? value}
        onChange={(event) => setDraft(event.target.value)}
        onBlur={() => {
          if (draft !== undefined) onChange(draft.trim());
          setDraft(undefined);
        }}
      />
    </label>
  );
}

/** One choice of a few, all in view. */
export function Segments({ label, value, onChange, options }: Filter & { options: readonly Option[] }) {
  return (
    <fieldset className="segments" aria-label={label}>
      {options.map(pairOf).map(([option, name]) => (
        <button key={option} type="button" aria-pressed={option === (value ?? "")} onClick={() => onChange(option)}>
          {name}
        </button>
      ))}
    </fieldset>
  );
}
