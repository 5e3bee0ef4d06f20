import { Buffer } from "node:buffer";
import type { Failure, Message } from "../backlog.ts";
import type { SlackChannel } from "../schema.ts";
import { clip, wordingOf } from "../wording.ts";
import { post } from "./post.ts";

export function sendToSlack({ url }: SlackChannel, { digest }: Message, name: string): Promise<Failure | null> {
  const { headline, items, footer } = wordingOf(digest, name);
  // A block's text takes 3,000 characters, which these lengths stay under together.
  const sections = items.map(({ title, detail, url, path }) => {
    const link = url ? `<${url}|Open in the dashboard>` : path && `\`GET ${escaped(path, 600)}\``;
    const room = Math.min(2000, 2600 - (link?.length ?? 0));
    return [title && escaped(title, 300), detail && `\`\`\`${escaped(detail, room)}\`\`\``, link]
      .filter(Boolean)
      .join("\n");
  });
  const blocks = [
    ...[`*${escaped(headline, 300)}*`, ...sections].map((text) => ({ type: "section", text: markup(text) })),
    { type: "context", elements: [markup(escaped(footer, 1000))] },
  ];
  return post(url, { body: JSON.stringify({ text: escaped(headline, 300), blocks }), reason });
}

/** Without `verbatim`, Slack would make mentions and links of a bare "@here" or URL. */
function markup(text: string) {
  return { type: "mrkdwn", text, verbatim: true };
}

/** Mentions and links need angle brackets. A backtick has no escape, and would end a code block. */
function escaped(text: string, length: number): string {
  const safe = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("`", "'");
  return clip(safe, length).replace(/&\w*…$/, "…");
}

/** Slack refuses with a word, such as "channel_is_archived". */
async function reason({ body }: Response): Promise<string | undefined> {
  for await (const chunk of body ?? [])
    return Buffer.from(chunk)
      .toString()
      .match(/^[a-z_]{1,60}$/)?.[0];
  return undefined;
}
