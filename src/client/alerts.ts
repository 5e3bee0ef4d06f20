import type { Http } from "./http.ts";

export function alertsApi(_http: Http) {
  return {};
}
