// Locally a consumer and the objects share one thread, and in production they do not. These two halves let a second
// workerd be the consumer for the objects of the first.
import { exports } from "cloudflare:workers";
import { decode, encodeTrusted } from "../../src/engine/values.ts";

export async function serveObjects(request) {
  const { id, method } = Object.fromEntries(new URL(request.url).searchParams);
  const stub = exports.StintRun.getByName(id);
  if (method === "fetch") return stub.fetch(request);
  const answer = await stub[method](...decode(await request.bytes()));
  return new Response(encodeTrusted(structuredClone(answer)));
}

export function callObjectsAt(url) {
  const call = async (id, method, args) => {
    const address = `${url}/test/objects?id=${id}&method=${method}`;
    if (method === "fetch") return fetch(address, args[1]);
    const response = await fetch(address, { method: "POST", body: encodeTrusted(args) });
    if (!response.ok) throw Object.assign(new Error("The object was reset."), { retryable: true });
    return decode(await response.bytes());
  };
  exports.StintRun.getByName = (id) =>
    new Proxy(
      {},
      {
        get:
          (_, method) =>
          (...args) =>
            call(id, method, args),
      },
    );
}
