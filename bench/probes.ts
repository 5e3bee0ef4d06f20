// Looks at a running workerd from outside.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

/** The CPU time that a runtime's workerd has used, on all its threads. It is NaN where there is no Linux /proc. */
export function cpuMs(runtime) {
  if (process.platform !== "linux") return Number.NaN;
  const [user, system] = readFileSync(`/proc/${runtime.pid}/stat`, "utf8").split(" ").slice(13);
  return (Number(user) + Number(system)) * 10;
}

/** That moves in ticks of 10 ms. This is exact, but leaves out threads that have ended, so it suits only a short life. */
export function exactCpuMs(runtime) {
  if (process.platform !== "linux") return Number.NaN;
  const threads = `/proc/${runtime.pid}/task`;
  const nanoseconds = (thread) => Number.parseInt(readFileSync(`${threads}/${thread}/schedstat`, "utf8"), 10);
  return readdirSync(threads).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e6;
}

/**
 * Calls `work` with this process on one core, and each runtime's main thread on another. Linux would often wake the
 * client on its server's core, where it waits some 3 ms for its turn, although the chunk has been sent.
 */
export async function onSeparateCores(runtimes, work) {
  if (process.platform !== "linux" || availableParallelism() < 2) return work();
  const allowed = readFileSync("/proc/self/status", "utf8").match(/^Cpus_allowed_list:\s*(.+)/m)[1];
  const cores = allowed.match(/\d+/g);
  const pin = (...args) => execFileSync("taskset", ["--cpu-list", "--pid", ...args.map(String)]);
  for (const { pid } of runtimes) pin(cores.at(-1), pid);
  pin("--all-tasks", cores[0], process.pid);
  try {
    return await work();
  } finally {
    pin("--all-tasks", allowed, process.pid);
  }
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
