import { type ComponentProps, type ReactNode, useId } from "react";

interface Labelled {
  label: string;
  hint?: ReactNode;
}

type ControlProps = { id: string; "aria-describedby": string | undefined };

function Field({ label, hint, children }: Labelled & { children(props: ControlProps): ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Input({ label, hint, ...input }: Labelled & ComponentProps<"input">) {
  return <Field {...{ label, hint }}>{(props) => <input autoComplete="off" {...props} {...input} />}</Field>;
}

export function TextArea({ label, hint, ...area }: Labelled & ComponentProps<"textarea">) {
  return <Field {...{ label, hint }}>{(props) => <textarea rows={3} {...props} {...area} />}</Field>;
}

export function CodeArea(props: Labelled & ComponentProps<"textarea">) {
  return <TextArea className="mono" spellCheck={false} autoCapitalize="off" {...props} />;
}

/** A value, or a value and what to call it. */
export type Option = string | readonly [value: string, label: string];

export const pairOf = (option: Option) => (typeof option === "string" ? ([option, option] as const) : option);

export function Options({ options }: { options: readonly Option[] }) {
  return options.map(pairOf).map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

export function Select(props: Labelled & ComponentProps<"select"> & { options: readonly Option[] }) {
  const { label, hint, options, ...select } = props;
  return (
    <Field {...{ label, hint }}>
      {(control) => (
        <select {...control} {...select}>
          <Options options={options} />
        </select>
      )}
    </Field>
  );
}

export function Checkbox({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="checkbox">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}
