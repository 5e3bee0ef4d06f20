import { createRequire } from "node:module";
import { dirname } from "node:path";

const require = createRequire(import.meta.url);

/** The package that this command came in. */
export const manifest: {
  version: string;
  peerDependencies: Record<string, string>;
  dependencies: Record<string, string>;
  devDependencies: Record<string, string>;
} = require("stint/package.json");

export const packageRoot = dirname(require.resolve("stint/package.json"));
