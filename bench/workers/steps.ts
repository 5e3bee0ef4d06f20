// What Stint's tasks and the Workflow have in common: the work, and the routes that start it.

/** Each step adds one to the last one's result. Once all are recorded, the benchmark hears of it, and needs no polling. */
export async function countSteps({ steps, finishUrl }, step) {
  let count = 0;
  for (let index = 0; index < steps; index++) count = await step(`step ${index}`, async () => count + 1);
  await fetch(finishUrl, { method: "POST" });
  return count;
}

export function runRoutes({ start, read }) {
  const routes = {
    "/start": async (job) => ({ id: (await start(job)).id }),
    "/output": async ({ id }) => ({ output: (await read(id)).output }),
  };
  return (request) => {
    const route = routes[new URL(request.url).pathname];
    return route && request.json().then(async (body) => Response.json(await route(body)));
  };
}
