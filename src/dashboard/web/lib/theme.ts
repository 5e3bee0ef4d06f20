import { useSyncExternalStore } from "react";

const KEY = "stint-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;
const changes = new EventTarget();

function apply(): void {
  root.dataset.theme = localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light");
  changes.dispatchEvent(new Event("change"));
}
system.addEventListener("change", apply);
apply();

/** Choosing the system's own theme goes back to following it. */
export function toggleTheme(): void {
  const dark = root.dataset.theme !== "dark";
  if (dark === system.matches) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, dark ? "dark" : "light");
  apply();
}

function subscribe(listener: () => void) {
  changes.addEventListener("change", listener);
  return () => changes.removeEventListener("change", listener);
}

export function useTheme(): string | undefined {
  return useSyncExternalStore(subscribe, () => root.dataset.theme);
}
