// Whether the Worker hands its events to Stint. It reads the code and does not run it, so it reports only what is plain there.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Project, settingsOf, sources } from "../project.ts";
import type { Gap } from "./requirements.ts";

const WITHOUT_HANDLER = {
  fetch: "no request reaches it",
  queue: "tasks stay queued",
  scheduled: "old traces are not deleted and lost alarms are not noticed",
};

export function codeGaps(project: Project): Gap[] {
  const { main } = settingsOf(project.config);
  if (typeof main !== "string")
    return [{ problem: "The configuration has no main.", fix: "Name your Worker's module." }];
  if (!existsSync(resolve(project.folder, main))) {
    return [
      { problem: `The main module, ${main}, does not exist.`, fix: "Build it, or correct main.", optional: true },
    ];
  }
  const code = [...sources(project)].join("\n");
  return [
    !/["']stint\/objects["']|\bStintChat\b/.test(code) && {
      problem: "The Worker does not export Stint's Durable Objects.",
      fix: `Add to ${main}: export * from "stint/objects";`,
    },
    !/\bcreateApp\d*\(/.test(code) && {
      problem: "Nothing beside the main module calls createApp.",
      fix: `Call createApp in ${main}, and hand it the Worker's fetch, queue and scheduled events.`,
      optional: true as const,
    },
    ...handlerGaps(code),
    ...queueNameGaps(project, code),
  ].filter((gap) => gap !== false);
}

function handlerGaps(code: string): Gap[] {
  const [declaration, app] = code.match(/\b(?:const|let) (\w+)(?:: \w+)? = createApp\(/) ?? [];
  if (!declaration) return [];
  // Imports, strings and comments mention it without using it.
  const rest = code.replace(declaration, "").replace(/\bimport\s[^"']*from|(["']).*?\1|\/\/.*/g, "");
  // Exported, spread or passed whole, it may have all its handlers called.
  if (new RegExp(`\\b${app}\\b(?!\\s*\\.)`).test(rest)) return [];
  return Object.entries(WITHOUT_HANDLER)
    .filter(([handler]) => !new RegExp(`\\b${app}\\s*\\.${handler}\\b`).test(code))
    .map(([handler, effect]) => ({
      problem: `Nothing calls ${app}.${handler}, so ${effect}.`,
      fix: `Call it from the ${handler} handler of the Worker's default export.`,
      // An app can be driven from the Worker's own code alone.
      ...(handler === "fetch" && { optional: true as const }),
    }));
}

function queueNameGaps({ config }: Project, code: string): Gap[] {
  const { queues } = settingsOf(config);
  const own = queues?.producers?.find(({ binding }) => binding === "STINT_QUEUE")?.queue;
  const switches = code.match(/\bswitch\s*\(batch\.queue\).*?\n\s*\}/gs) ?? [];
  const named = [
    ...(code.match(/(?<=\bbatch\.queue\s*[!=]==?\s*["'`])[\w-]+(?=["'`])/g) ?? []),
    ...switches.flatMap((block) => block.match(/(?<=\bcase ["'`])[\w-]+(?=["'`])/g) ?? []),
  ];
  if (!own || named.includes(own)) return [];
  const others = queues?.consumers?.map(({ queue }) => queue) ?? [];
  return [...new Set(named)]
    .filter((name) => /stint/i.test(name) && !others.includes(name))
    .map((name) => ({
      problem: `The queue handler looks for the queue "${name}", but Stint's is "${own}".`,
      fix: "Test batch.queue for your own queues, and hand every other batch to Stint.",
    }));
}
