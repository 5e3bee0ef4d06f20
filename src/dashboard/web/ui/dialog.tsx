import { TriangleAlert, X } from "lucide-react";
import { type ReactNode, type SyntheticEvent, useEffect, useId, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { openDialogs } from "../lib/tally.ts";
import { Button } from "./button.tsx";

export interface DialogProps {
  title: string;
  wide?: boolean;
  onClose(): void;
  children: ReactNode;
}

/** Open for as long as it is rendered. The browser's own element keeps the focus inside, and gives it back. */
export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  const [edited, setEdited] = useState(false);
  const [asking, setAsking] = useState(false);
  useEffect(openDialogs.begin, []);
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    ref.current?.showModal();
    focusField(ref.current);
    return () => opener?.focus();
  }, []);

  function keepEditing() {
    setAsking(false);
    focusField(ref.current);
  }

  /** Asks before it discards a draft. A second Escape takes the question back. */
  function dismiss(event: SyntheticEvent) {
    // A file field has a cancel event of its own.
    if (event.type === "cancel" && event.target !== ref.current) return;
    event.preventDefault();
    event.stopPropagation();
    if (!edited) onClose();
    else if (asking) keepEditing();
    else setAsking(true);
  }

  return createPortal(
    <dialog
      ref={ref}
      className={wide ? "dialog wide" : "dialog"}
      aria-labelledby={id}
      onInput={({ target }) => (target as Element).closest("form") && setEdited(true)}
      // A browser lets a page refuse only one cancel event in a row, so Escape is taken before it becomes one.
      onKeyDown={(event) => event.key === "Escape" && !event.nativeEvent.isComposing && dismiss(event)}
      onCancel={dismiss}
      onClose={() => (edited ? ref.current?.showModal() : onClose())}
    >
      <div className="dialog-head">
        <h2 id={id}>{title}</h2>
        <Button bare look="quiet" label="Close" icon={X} onClick={dismiss} />
      </div>
      {asking && (
        <div className="notice discard" data-tone="warn" role="alert">
          <TriangleAlert />
          <div>Discard what you have entered?</div>
          <Button autoFocus label="Keep editing" onClick={keepEditing} />
          <Button look="danger" label="Discard" onClick={onClose} />
        </div>
      )}
      {children}
    </dialog>,
    document.body,
  );
}

function focusField(dialog: HTMLDialogElement | null): void {
  dialog?.querySelector<HTMLElement>("input:enabled, textarea, select:enabled")?.focus();
}
