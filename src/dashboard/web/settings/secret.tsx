import { useState } from "react";
import { Button } from "../ui/button.tsx";
import { Notice } from "../ui/states.tsx";
import { Value } from "../ui/value.tsx";

interface Secret {
  label: string;
  value: string;
}

/** Each is held only by the page that shows it, until the person has copied it. A second does not hide the first. */
export function useSecrets() {
  const [secrets, setSecrets] = useState<Secret[]>([]);
  const shown = secrets.map((secret) => (
    <div key={secret.value} className="card padded stack">
      <Notice
        tone="warn"
        action={<Button label="I have copied it" onClick={() => setSecrets(secrets.filter((one) => one !== secret))} />}
      >
        Copy this now. It is not shown again.
      </Notice>
      <Value {...secret} />
    </div>
  ));
  return { shown, show: (secret: Secret) => setSecrets((others) => [secret, ...others]) };
}
