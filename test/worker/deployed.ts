import { createApp } from "stint";

/** The app that the Worker's handlers use. */
export let app;

/** Replaces it, as a deploy would. */
export function deploy(options) {
  app = createApp(options);
  return app;
}
