import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { createPortal } from "react-dom";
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
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    ref.current?.showModal();
    ref.current?.querySelector<HTMLElement>("input:enabled, textarea, select:enabled")?.focus();
    return () => opener?.focus();
  }, []);
  return createPortal(
    <dialog ref={ref} className={wide ? "dialog wide" : "dialog"} aria-labelledby={id} onClose={onClose}>
      <div className="dialog-head">
        <h2 id={id}>{title}</h2>
        <Button bare look="quiet" label="Close" icon={X} onClick={onClose} />
      </div>
      {children}
    </dialog>,
    document.body,
  );
}
