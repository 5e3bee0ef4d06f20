// Writes the client's types from the OpenAPI document, so that a browser's project needs none of the server's.
// With --check, it fails if they are out of date.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { compile } from "json-schema-to-typescript";

const TARGET = "src/client/api-types.ts";
const BUNDLE = ".cache/api-types/api.js";

await build({
  entryPoints: ["src/app/api.ts"],
  outfile: BUNDLE,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  loader: { ".sql": "text" },
});
const { createApi } = await import(pathToFileURL(resolve(BUNDLE)).href);
const { paths, components } = createApi("").getOpenAPI31Document({ openapi: "3.1.0", info: {} });

function object(fields, required = undefined) {
  const properties = Object.fromEntries(fields.filter(([, schema]) => schema));
  if (Object.keys(properties).length === 0) return { tsType: "unknown" };
  return { type: "object", properties, required: required ?? Object.keys(properties) };
}

function describe({ parameters = [], requestBody, responses }) {
  const json = (holder) => holder?.content?.["application/json"]?.schema;
  const query = parameters.filter((parameter) => parameter.in === "query").map(({ name, schema }) => [name, schema]);
  return object([
    ["query", query.length > 0 && object(query, [])],
    ["body", json(requestBody)],
    ["response", json(responses[200])],
  ]);
}

const routes = Object.entries(paths)
  .flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, describe(operation)]),
  )
  .sort(([a], [b]) => (a < b ? -1 : 1));

const schema = JSON.parse(JSON.stringify({ ...object(routes), components }), (key, value) => {
  if (/^(min|max)Items$/.test(key)) return undefined; // they would become tuple types
  // The compiler takes "any JSON" for an object as soon as it has a description.
  if (typeof value?.description === "string" && Object.keys(value).length === 1) return { ...value, tsType: "unknown" };
  return key === "additionalProperties" && JSON.stringify(value) === "{}" ? true : value;
});
const source = await compile(schema, "Routes", {
  bannerComment: "// Generated from the routes' schemas by `node scripts/api-types.ts`. Do not edit.",
  additionalProperties: false,
});
const biome = ["node_modules/@biomejs/biome/bin/biome", "format", `--stdin-file-path=${TARGET}`];
const types = execFileSync(process.execPath, biome, { input: source, encoding: "utf8" });

if (!process.argv.includes("--check")) {
  writeFileSync(TARGET, types);
} else if (readFileSync(TARGET, "utf8") !== types) {
  console.error(`${TARGET} is older than the routes. Run \`node scripts/api-types.ts\`.`);
  process.exit(1);
}
