import { Check, Copy, type LucideIcon } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { toastFailure } from "./toasts.tsx";

export interface ButtonProps extends Omit<ComponentProps<"button">, "children"> {
  label: string;
  icon?: LucideIcon;
  look?: "primary" | "danger" | "quiet";
  /** Shows the icon alone. */
  bare?: boolean;
}

export function Button({ label, icon: Icon, look, bare, className, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      className={["button", look, bare && "icon", className].filter(Boolean).join(" ")}
      {...(bare && { "aria-label": label, title: label })}
      {...rest}
    >
      {Icon && <Icon />}
      {!bare && <span>{label}</span>}
    </button>
  );
}

export function CopyButton({ label, text }: { label: string; text: () => string }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    if (!isSecureContext) throw new Error("A browser only lets a page copy over HTTPS. Select the text instead.");
    await navigator.clipboard.writeText(text());
    setCopied(true);
    setTimeout(setCopied, 1500, false);
  }
  return (
    <Button bare look="quiet" label={label} icon={copied ? Check : Copy} onClick={() => copy().catch(toastFailure)} />
  );
}
