// These are "stint/client", without its index. That has the chat transport, which would put the AI SDK in the first page.
import { createClient } from "../../../client/client.ts";
import { fetchOnce } from "./resend.ts";

export { StintClientError } from "../../../client/error.ts";

export const basePath = document.getElementById("root")?.dataset.basePath ?? "";

/** With no token, each request carries the session's cookie. */
export const connection = { baseUrl: location.origin + basePath };
export const api = createClient({ ...connection, fetch: fetchOnce });
