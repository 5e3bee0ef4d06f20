const FIRST_MS = 100;
const LONGEST_MS = 5000;

/** Waits before another try. The jitter spreads out the clients that one restart has cut off together. */
export function backOff(failures: number, signal?: AbortSignal): Promise<void> {
  return pause(Math.min(FIRST_MS * 2 ** failures, LONGEST_MS) * (0.5 + Math.random() / 2), signal);
}

export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, ms);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/**
 * Notices a connection that has died without closing. It counts ticks, not time, so a tab that the browser has
 * throttled or frozen does not take its own sleep for silence.
 */
export function watchSilence(onTick: (silentSeconds: number) => void): { heard(): void; stop(): void } {
  let seconds = 0;
  const timer = setInterval(() => {
    seconds += 5;
    onTick(seconds);
  }, 5000);
  return {
    heard() {
      seconds = 0;
    },
    stop: () => clearInterval(timer),
  };
}
