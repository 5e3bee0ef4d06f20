import { type ReactNode, useMemo, useState } from "react";
import { pretty } from "../lib/form.ts";
import { count, visible } from "../lib/format.ts";
import { Button, CopyButton } from "./button.tsx";

/** Past this, a value is folded until it is asked for, and then shown without colours. */
const MAX_CHARACTERS = 20_000;
const TOKENS = /("(?:[^"\\]|\\.)*"(?::)?|-?\d[\d.e+-]*|true|false|null)/;

function coloured(json: string): ReactNode[] {
  return json.split(TOKENS).map((token, index) => {
    if (index % 2 === 0) return token;
    const kind = token.endsWith(":") ? "key" : token.startsWith('"') ? "string" : "literal";
    return (
      // biome-ignore lint/suspicious/noArrayIndexKey: a token is known only by its place
      <span key={index} className={kind}>
        {token}
      </span>
    );
  });
}

/** Anything that a user, a model or a tool gave, as text. It shows nothing for undefined. */
export function Value({ label, value }: { label: string; value: unknown }) {
  const [whole, setWhole] = useState(false);
  const text = useMemo(() => (typeof value === "string" ? value : pretty(value)), [value]);
  if (value === undefined) return null;
  const hidden = whole ? 0 : text.length - MAX_CHARACTERS;
  const shown = visible(whole ? text : text.slice(0, MAX_CHARACTERS));
  return (
    <figure className="value" aria-label={label}>
      <figcaption>
        {label}
        <CopyButton label={`Copy ${label.toLowerCase()}`} text={() => text} />
      </figcaption>
      <pre>{typeof value === "string" || text.length > MAX_CHARACTERS ? shown : coloured(shown)}</pre>
      {hidden > 0 && (
        <Button look="quiet" label={`Show ${count(hidden)} more characters`} onClick={() => setWhole(true)} />
      )}
    </figure>
  );
}

/** A value on one line, for a table. */
export function inline(value: unknown): string {
  return visible((typeof value === "string" ? value : (JSON.stringify(value) ?? "")).slice(0, 300));
}
