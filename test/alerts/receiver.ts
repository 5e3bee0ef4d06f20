import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll } from "vitest";

/** A server for destinations to post to. It refuses what comes to "/broken". */
export function receiver() {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, body: await json(request) });
    response.writeHead(request.url === "/broken" ? 500 : 200).end();
  });
  beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
  afterAll(() => server.close().closeAllConnections());
  return {
    url: (path) => `http://127.0.0.1:${server.address().port}${path}`,
    bodies: (path) => requests.filter((request) => request.path === path).map(({ body }) => body),
  };
}
