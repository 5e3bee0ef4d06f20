import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licence of each package that a bundle's files came from, as those licences ask of whoever passes them on. */
export function noticesFor(files: string[]): string {
  const folders = new Set(files.flatMap((file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license, repository } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .map((file) => readFileSync(join(folder, file), "utf8").trim());
    // Some come with no licence file. Their README then names the authors and the licence.
    if (texts.length === 0) {
      const credits =
        readFileSync(join(folder, "README.md"), "utf8").match(/^#+ (authors?|licen[cs]e)\b[^#]*/gim) ?? [];
      texts.push(`From ${repository?.url ?? repository}`, ...credits.map((text) => text.trim()));
    }
    return [`${name} ${version} (${license})`, ...texts].join("\n\n");
  });
  return `${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
