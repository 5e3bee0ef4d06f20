import type { Http } from "./http.ts";

export function promptsApi(_http: Http) {
  return {};
}
