// Looks at a running workerd from outside.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** The CPU time that a runtime's workerd has used, on all its threads. It is NaN where there is no Linux /proc. */
export function cpuMs(runtime) {
  if (process.platform !== "linux") return Number.NaN;
  const [user, system] = readFileSync(`/proc/${runtime.pid}/stat`, "utf8").split(" ").slice(13);
  return (Number(user) + Number(system)) * 10;
}

/** Connects to the Worker's isolate. `call` takes a method of the Chrome DevTools Protocol. */
export async function inspect(port) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/core:user:app`);
  await once(socket, "open");
  const calls = [];
  socket.onmessage = ({ data }) => {
    const { id, result, error } = JSON.parse(data);
    if (error) calls[id].reject(new Error(error.message));
    else calls[id]?.resolve(result);
  };
  return {
    close: () => socket.close(),
    call: (method, params) =>
      new Promise((resolve, reject) =>
        socket.send(JSON.stringify({ id: calls.push({ resolve, reject }) - 1, method, params })),
      ),
  };
}

/** Waits out what a side puts off, such as delivering traces, so that it is not done during another side's sample. */
export async function quiet(runtime) {
  for (let before = Number.NEGATIVE_INFINITY; ; await sleep(600)) {
    const now = cpuMs(runtime) || 0;
    if (now - before <= 30) return;
    before = now;
  }
}
