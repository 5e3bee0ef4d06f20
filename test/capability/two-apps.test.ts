import { createApp, task } from "stint";
import { expect, test } from "vitest";
import { z } from "zod";
import { operation } from "../../src/capability/operation.ts";
import { setting } from "../../src/platform/config.ts";
import { bearer } from "../../src/testing/requests.ts";
import { World } from "../../src/testing/world.ts";

const greeting = setting(["greeting"], (options) => options.greeting);

test("two apps side by side keep their own configuration, even across an await", async () => {
  const world = new World({}); // the bindings that both share
  let arrived = 0;
  const bothArrived = Promise.withResolvers();
  const greet = operation({
    route: "GET /v1/greeting",
    summary: "Greet",
    access: { role: "viewer" },
    response: z.string(),
    async handle() {
      if (++arrived === 2) bothArrived.resolve();
      await bothArrived.promise;
      return greeting();
    },
  });
  const plugins = [{ name: "greeter", settings: [greeting], operations: { greeter: { greet } } }];
  const tasks = (id) => [task({ id, run() {} })];
  const english = createApp({ basePath: "/en", greeting: "Hello", tasks: tasks("wave"), plugins });
  const french = createApp({ basePath: "/fr", greeting: "Bonjour", tasks: tasks("saluer"), plugins });

  const headers = { authorization: `Bearer ${await bearer("operator")}` };
  const context = { waitUntil() {} };
  const get = (app, path) =>
    world.act(async () => (await app.fetch(new Request(`https://a.example${path}`, { headers }), {}, context)).json());
  const greetings = await Promise.all([get(english, "/en/v1/greeting"), get(french, "/fr/v1/greeting")]);
  expect(greetings).toEqual(["Hello", "Bonjour"]);
  expect((await get(english, "/en/v1/tasks")).data).toMatchObject([{ id: "wave" }]);
  expect((await get(french, "/fr/v1/tasks")).data).toMatchObject([{ id: "saluer" }]);
  expect(await get(english, "/fr/v1/tasks")).toHaveProperty("error");
});
