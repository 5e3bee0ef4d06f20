// Stands in for "cloudflare:workers" outside workerd, so that an app can be imported by a test. `stint/test` fills it in.
export class DurableObject {
  constructor(ctx, env) {
    this.ctx = ctx;
    this.env = env;
  }
}

export const env = {};
export const exports = {};
