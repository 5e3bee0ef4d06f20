import { z } from "zod";
import { actionFrame, envelope, watchFrame } from "../../src/chat/frames.ts";
import { sendBody } from "../../src/chat/requests.ts";
import { SECRET } from "../harness/app.ts";

const FRAMES = { send: sendBody, watch: watchFrame, action: actionFrame };
const jsonSchemaOf = (schema) => z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });

export function routesIn({ paths }) {
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
}

/** A request for a route of the OpenAPI document. Half are as valid as can be told, and half have one thing wrong. */
export function requestFor({ method, path, parameters = [], requestBody }, values) {
  const { chance, pick } = values.dice;
  const given = { path: {}, query: {}, header: {} };
  const content = {};
  for (const { name, in: place, required, schema } of parameters) {
    const segment = path.split(`/{${name}}`)[0].split("/").at(-1);
    if (place === "path")
      given.path[name] = values.valid({ type: "string" }, `/${segment}` in values.samples ? `/${segment}` : segment);
    else if (required || chance(0.3)) given[place][name] = values.valid(schema, name);
  }
  const schema = requestBody?.content["application/json"]?.schema;
  if (schema) content.body = values.valid(schema);
  else if (method !== "GET" && method !== "DELETE") content.body = values.valid({}, "file");
  if (chance(0.5)) values.spoil(...Object.values(given), content);

  const entries = (fields) => Object.entries(fields).map(([name, value]) => [name, asText(value)]);
  const filled = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(asText(given.path[name])));
  const headers = parameters.flatMap(({ name, in: place }) =>
    place === "header" && given.header[name] ? [[name, encodeURIComponent(asText(given.header[name]))]] : [],
  );
  const body = schema ? JSON.stringify(content.body) : content.body && asText(content.body);
  return {
    method,
    path: `${filled}?${new URLSearchParams(entries(given.query))}`,
    headers: Object.fromEntries(headers),
    token: chance(0.85) ? SECRET : pick([...values.samples.token, "a.b.c", `${values.samples.key[0]}x`]),
    body: body && method !== "GET" ? cutSometimes(body, values.dice) : undefined,
  };
}

/** The text of a frame for a chat's socket, made in the same way. */
export function frameFor(values) {
  const frame = values.valid(jsonSchemaOf(envelope));
  if (FRAMES[frame.type]) Object.assign(frame, values.valid(jsonSchemaOf(FRAMES[frame.type])));
  if (values.dice.chance(0.5)) values.spoil(frame);
  return cutSometimes(JSON.stringify(frame), values.dice);
}

function asText(value = "") {
  return (typeof value === "string" ? value : JSON.stringify(value)).toWellFormed();
}

function cutSometimes(text, { chance, below }) {
  return chance(0.03) ? text.slice(0, below(text.length)) : text;
}
