// Stint is not on the npm registry, so a project has to depend on it by its tarball or git URL, and never by a version.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { Failure } from "../failure.ts";
import { packageRoot } from "../manifest.ts";

const REMOTE = /^(git(\+\w+)?|https?|ssh):\/\/|^(github|gitlab|bitbucket):|^git@/;
export const NAME_ORIGIN = "Pass its tarball or git URL as --from. `npm pack` in a clone makes the tarball.";

/** What the project in `folder` should put in its dependencies, if that can be told. */
export function originFor(folder: string, given: string | undefined): string | undefined {
  if (given !== undefined) {
    const origin = asSeenFrom(folder, given.trim(), ".");
    if (origin) return origin;
    throw new Failure("usage", `"${given}" is neither a tarball that exists nor a git URL. ${NAME_ORIGIN}`);
  }
  // Whatever installed this copy, npx included, wrote down where from.
  const [installer, ...within] = packageRoot.split(`${sep}node_modules${sep}`);
  const manifest = join(String(installer), "package.json");
  if (within.length === 0 || !existsSync(manifest)) return;
  const { dependencies, devDependencies } = JSON.parse(readFileSync(manifest, "utf8").trim());
  return asSeenFrom(folder, dependencies?.stint ?? devDependencies?.stint ?? "", dirname(manifest));
}

function asSeenFrom(folder: string, origin: string, base: string): string | undefined {
  if (REMOTE.test(origin)) return origin;
  const path = origin.startsWith("file://") ? fileURLToPath(origin) : resolve(base, origin.replace(/^file:/, ""));
  if (/\.(tgz|tar\.gz)$/.test(path) && existsSync(path)) return `file:${relative(folder, path).replaceAll(sep, "/")}`;
}
