#!/usr/bin/env node
export {};

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);

// An older Node would fail on the imports, with a stack trace.
if (major > 22 || (major === 22 && minor >= 19)) {
  await import("./program.ts");
} else {
  console.error(`error: stint needs Node 22.19 or newer, as wrangler does, and this is ${process.version}.`);
  process.exitCode = 2;
}
