import { createClient } from "stint/client";

export const basePath = document.getElementById("root")?.dataset.basePath ?? "";

/** With no token, each request carries the session's cookie. */
export const connection = { baseUrl: location.origin + basePath };
export const api = createClient(connection);
