/** What lies between a client and the real server. It records what passes, and fails when a test says so. */
export class Network {
  /** Every HTTP request, as "METHOD /path". */
  requests = [];
  sent = [];
  received = [];
  sockets = [];
  /** No socket opens and no request is answered. */
  down = false;
  /** Given each frame from the server. If it returns true, the socket drops in place of delivering it. */
  dropsAt = (_frame) => false;
  /** Stands in for the next requests, one each. It is given a function that makes the real one. */
  #plans = [];

  plan(...plans) {
    this.#plans.push(...plans);
  }

  fetch = async (url, init) => {
    this.requests.push(`${init.method} ${new URL(url).pathname}`);
    if (this.down) throw new TypeError("fetch failed");
    const real = () => fetch(url, { ...init, headers: { ...init.headers, connection: "close" } });
    return this.#plans.length > 0 ? this.#plans.shift()(real, init) : real();
  };

  WebSocket = socketsOf(this);

  /** For a client's options. */
  get options() {
    return { fetch: this.fetch, WebSocket: this.WebSocket };
  }

  get open() {
    return this.sockets.filter((socket) => !socket.gone);
  }

  disconnect() {
    this.down = true;
    for (const socket of this.open) socket.drop();
  }
}

/** The server does the work, and its answer never arrives. */
export async function loseAnswer(real) {
  await (await real()).text();
  throw new TypeError("fetch failed");
}

function socketsOf(network) {
  return class extends EventTarget {
    gone = false;
    /** Nothing passes either way, and nobody is told. */
    dead = false;
    #real;

    constructor(url) {
      super();
      this.url = url;
      network.sockets.push(this);
      if (network.down) {
        queueMicrotask(() => this.drop());
        return;
      }
      this.#real = new WebSocket(url);
      this.#real.onopen = () => this.gone || this.dispatchEvent(new Event("open"));
      this.#real.onclose = this.#real.onerror = () => this.dead || this.drop();
      this.#real.onmessage = ({ data }) => {
        if (this.gone || this.dead) return;
        const frame = data === "pong" ? data : JSON.parse(data);
        if (network.dropsAt(frame)) return this.drop();
        network.received.push(frame);
        this.dispatchEvent(new MessageEvent("message", { data }));
      };
    }

    send(text) {
      network.sent.push(text === "ping" ? text : JSON.parse(text));
      if (!this.dead && !this.gone) this.#real.send(text);
    }

    close() {
      if (this.gone) return;
      this.gone = true;
      this.#real?.close();
    }

    drop() {
      if (this.gone) return;
      this.close();
      this.dispatchEvent(new Event("close"));
    }
  };
}

/** A rule for `dropsAt` that fires once, at the frame after `skip` that match. */
export function once(matches, skip = 0) {
  const rule = (frame) => {
    if (rule.fired || !matches(frame) || skip-- > 0) return false;
    rule.fired = true;
    return true;
  };
  return rule;
}
