/** Everything that the engine needs from the outside world besides its journal, so that tests can supply it. */
export interface Clock {
  now(): number;
  /** From 0 to 1, for jitter. */
  random(): number;
  /** Calls back in a later macrotask, even for 0 ms. Returns a function that cancels it. */
  after(ms: number, callback: () => void): () => void;
}
