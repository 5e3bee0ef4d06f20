import { asError } from "../../engine/errors.ts";
import { StintError } from "../../engine/stint-error.ts";
import { within } from "../../platform/clock.ts";
import { env } from "../../platform/env.ts";
import { redact } from "../../platform/secrets.ts";
import type { Failure, Message } from "../backlog.ts";
import type { EmailChannel } from "../schema.ts";
import { clip, wordingOf } from "../wording.ts";
import { TIMEOUT_MS } from "./post.ts";

export function emailBinding(): SendEmail {
  if (typeof env.STINT_EMAIL?.send === "function") return env.STINT_EMAIL;
  throw new StintError(
    "missing_binding",
    'Email needs the STINT_EMAIL binding. Add send_email = [{ name = "STINT_EMAIL" }] at the top of wrangler.toml, and deploy.',
  );
}

/** Plain text only, so users' text cannot be markup. The one header that has any is the subject, which is one line. */
export async function sendEmail(
  { from, to }: EmailChannel,
  { digest }: Message,
  name: string,
): Promise<Failure | null> {
  const { headline, items, footer } = wordingOf(digest, name);
  const paragraphs = items.map(({ title, detail, url, path }) =>
    [title, detail.replace(/^/gm, "    "), url ?? (path && `GET ${path}`)].filter(Boolean).join("\n"),
  );
  const email = {
    from,
    to,
    subject: `[Stint] ${clip(headline, 200)}`,
    text: [headline, ...paragraphs, footer].join("\n\n"),
  };
  try {
    await within(TIMEOUT_MS, () => emailBinding().send(email));
    return null;
  } catch (error) {
    return { error: `The email was not sent: ${clip(redact(asError(error).message), 300)}` };
  }
}
