import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { agents } from "../chat/definition.ts";
import { anyJson, responds } from "../platform/http.ts";
import { jsonSchemaOf } from "../platform/json-schema.ts";
import { isScheduledTask } from "../schedules/declared.ts";
import { tasks } from "../tasks/definition.ts";

const jsonSchema = z.record(z.string(), anyJson).nullable();

const taskResource = z
  .object({
    id: z.string(),
    version: z.number(),
    description: z.string().nullable(),
    payloadSchema: jsonSchema,
    scheduled: z.boolean(),
    queues: z.array(z.string()),
  })
  .openapi("TaskInfo");

const agentResource = z
  .object({ id: z.string(), description: z.string().nullable(), clientDataSchema: jsonSchema })
  .openapi("AgentInfo");

/** What the deployed code defines. */
export function addCatalogRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/tasks",
      summary: "List the app's tasks, with the JSON Schema of each payload",
      responses: responds("The highest version of each task", z.object({ data: z.array(taskResource) })),
    }),
    (c) => {
      const data = tasks.all().map(({ id, version, description = null, schema, queues }) => ({
        id,
        version,
        description,
        payloadSchema: jsonSchemaOf(schema, "input"),
        scheduled: isScheduledTask(id),
        queues: queues.map(({ name }) => name),
      }));
      return c.json({ data }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/agents",
      summary: "List the agents that can be chatted with",
      responses: responds("The agents", z.object({ data: z.array(agentResource) })),
    }),
    (c) => {
      const data = agents.all().map(({ id, description = null, clientDataSchema }) => ({
        id,
        description,
        clientDataSchema: jsonSchemaOf(clientDataSchema, "input"),
      }));
      return c.json({ data }, 200);
    },
  );
}
