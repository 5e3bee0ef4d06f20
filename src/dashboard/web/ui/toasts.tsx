import { CircleAlert, CircleCheck, X } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";

const SHOWN_MS = 4000;

interface Toast {
  text: ReactNode;
  failed?: boolean;
  /** Until it is dismissed. */
  stays?: boolean;
}

let show: (toast: Toast) => void = () => {};

export const toast = (text: string) => show({ text });

export const toastNotice = (text: ReactNode) => show({ text, stays: true });

export const toastFailure = (error: Error) => show({ text: error.message, failed: true, stays: true });

export function Toasts() {
  const [current, setCurrent] = useState<Toast>();
  useEffect(() => {
    show = setCurrent;
    if (!current || current.stays) return;
    const timer = setTimeout(setCurrent, SHOWN_MS);
    return () => clearTimeout(timer);
  }, [current]);
  return (
    <div className="toasts" role="status">
      {current && (
        <div className="toast" data-tone={current.failed ? "bad" : "good"}>
          {current.failed ? <CircleAlert /> : <CircleCheck />}
          <span>{current.text}</span>
          <button
            type="button"
            className="button quiet icon"
            aria-label="Dismiss"
            onClick={() => setCurrent(undefined)}
          >
            <X />
          </button>
        </div>
      )}
    </div>
  );
}
