import { once } from "node:events";
import { connect, createServer } from "node:net";

/** One person's network: a TCP relay to the runtime, whose connections can be cut with no goodbye. */
export class Line {
  #sockets = new Set();
  #server;

  async open(runtimeUrl) {
    const { hostname, port } = new URL(runtimeUrl);
    this.#server = createServer((near) => {
      const far = connect(Number(port), hostname);
      for (const [from, to] of [
        [near, far],
        [far, near],
      ]) {
        this.#sockets.add(from);
        from.pipe(to);
        from.on("error", () => to.destroy());
        from.on("close", () => this.#sockets.delete(from));
      }
    });
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  /** Returns whether there was anything to cut. */
  cut() {
    const any = this.#sockets.size > 0;
    for (const socket of this.#sockets) socket.destroy();
    return any;
  }

  close() {
    this.cut();
    this.#server?.close();
  }
}
