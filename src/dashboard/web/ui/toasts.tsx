import { CircleAlert, CircleCheck, X } from "lucide-react";
import { useEffect, useState } from "react";

const SHOWN_MS = 4000;

interface Toast {
  text: string;
  failed: boolean;
}

let show: (toast: Toast) => void = () => {};

export const toast = (text: string) => show({ text, failed: false });

/** It stays until it is dismissed. */
export const toastFailure = (error: Error) => show({ text: error.message, failed: true });

export function Toasts() {
  const [current, setCurrent] = useState<Toast>();
  useEffect(() => {
    show = setCurrent;
    if (!current || current.failed) return;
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
