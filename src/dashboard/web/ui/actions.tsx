import { type MouseEvent, type ReactNode, useState } from "react";
import { useChange } from "../api/queries.ts";
import type { Route } from "../api/types.ts";
import { useCan } from "../api/viewer.ts";
import { FormValues } from "../lib/form.ts";
import { Button, type ButtonProps } from "./button.tsx";
import { Dialog } from "./dialog.tsx";
import { Notice } from "./states.tsx";
import { toastFailure } from "./toasts.tsx";

// Every control that changes something is one of these two, so none is offered to a role that lacks its route.

interface Change extends Pick<ButtonProps, "label" | "icon" | "look" | "bare" | "disabled"> {
  route: Route;
  /** What to announce afterwards. */
  done?: string;
}

/** A button that does something at once. */
export function Action({ route, run, done, disabled, ...button }: Change & { run(): Promise<unknown> }) {
  const change = useChange(run, done);
  if (!useCan()(route)) return null;
  function onClick({ detail: clicks }: MouseEvent) {
    // By the second click of a double click, Pause may have become Resume.
    if (clicks < 2) change.mutate(undefined, { onError: toastFailure });
  }
  return <Button {...button} disabled={disabled} aria-busy={change.isPending} onClick={onClick} />;
}

interface FormProps {
  title: string;
  submit: string;
  danger?: boolean;
  wide?: boolean;
  done?: string;
  run(values: FormValues): Promise<unknown>;
  children: ReactNode;
}

/** A button that asks first, in a dialog: for a confirmation, or for the fields that are its children. */
export function FormAction({ route, label, icon, look, bare, disabled, ...form }: Change & FormProps) {
  const [open, setOpen] = useState(false);
  if (!useCan()(route)) return null;
  return (
    <>
      <Button {...{ label, icon, look, bare, disabled }} onClick={() => setOpen(true)} />
      {open && <FormDialog {...form} onClose={() => setOpen(false)} />}
    </>
  );
}

/** A refusal is shown in the dialog, which keeps what was typed. */
function FormDialog({ title, submit, danger, wide, done, run, children, onClose }: FormProps & { onClose(): void }) {
  const change = useChange(run, done);
  return (
    <Dialog title={title} wide={wide} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          change.mutate(new FormValues(event.currentTarget), { onSuccess: onClose });
        }}
      >
        <div className="dialog-body">{children}</div>
        {change.error && <Notice tone="bad">{change.error.message}</Notice>}
        <div className="dialog-foot">
          <Button label={submit.startsWith("Cancel") ? "Go back" : "Cancel"} onClick={onClose} />
          <Button type="submit" label={submit} look={danger ? "danger" : "primary"} aria-busy={change.isPending} />
        </div>
      </form>
    </Dialog>
  );
}
