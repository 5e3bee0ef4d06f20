import type { Command } from "commander";
import { Http, type Route } from "../../client/http.ts";
import { connection } from "../connection.ts";
import { Failure } from "../failure.ts";
import { idempotencyOption, jsonObject } from "../input.ts";
import { stdout } from "../terminal.ts";
import { list } from "../views.ts";

interface Described {
  operationId: string;
  summary: string;
  requestBody?: object;
  responses: { 200?: { content?: object } };
  "x-stint-idempotent"?: true | "with a key";
}

/** The app's own operations, its plugins' included, that answer with JSON. */
async function operationsOf(http: Http) {
  const document = await http.json("GET /v1/openapi.json" as Route, [] as never);
  const { paths } = document as { paths: Record<string, Record<string, Described>> };
  return Object.entries(paths)
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, described]) => {
        return { ...described, route: `${method.toUpperCase()} ${path.slice(path.lastIndexOf("/v1/"))}` as Route };
      }),
    )
    .filter(({ responses }) => "application/json" in (responses[200]?.content ?? {}))
    .sort((a, b) => a.operationId.localeCompare(b.operationId));
}

export function addApi(program: Command): void {
  program
    .command("api [operation] [ids...]")
    .description("call any operation of the app and print its JSON, or list them")
    .option("--input <json>", "its query or body", jsonObject("--input"))
    .addOption(idempotencyOption())
    .action(async (name, ids, { input = {}, idempotencyKey }) => {
      const http = new Http(connection());
      const operations = await operationsOf(http);
      if (name === undefined) {
        const rows = operations.map(({ operationId, route, summary }) => ({ name: operationId, route, summary }));
        return list("operations", Promise.resolve(rows), ({ name, summary }) => ({ NAME: name, DOES: summary }));
      }

      const found = operations.find(({ operationId }) => operationId.toLowerCase() === name.trim().toLowerCase());
      if (!found) throw new Failure("usage", `The app has no operation "${name}". \`stint api\` lists them.`);
      const { operationId, route, requestBody, "x-stint-idempotent": idempotent } = found;
      const wanted = route.match(/(?<=\{)\w+/g) ?? [];
      if (ids.length !== wanted.length) {
        const usage = ["stint api", operationId, ...wanted.map((id) => `<${id}>`)].join(" ");
        throw new Failure("usage", `${operationId} takes ${wanted.length} ids. Write: ${usage}`);
      }
      if (idempotencyKey !== undefined && idempotent !== "with a key")
        throw new Failure("usage", `${operationId} takes no --idempotency-key. Leave it out.`);
      const call = { [requestBody ? "body" : "query"]: input, idempotencyKey, repeatable: idempotent === true };
      stdout.json(await http[idempotent === "with a key" ? "once" : "json"](route, ids as never, call));
    });
}
