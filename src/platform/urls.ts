import { quote, StintError } from "../engine/stint-error.ts";
import { setting } from "./config.ts";

export interface UrlOptions {
  /** Put before every route: "/stint" gives "/stint/v1/…". */
  basePath?: string;
  /** Where the app is reached, such as "https://api.example.com", for the URLs of waitpoint tokens and of signing in. */
  publicUrl?: string;
}

export const publicUrl = setting(["publicUrl"], (options: UrlOptions) => {
  const url = options.publicUrl?.trim().replace(/\/+$/, "");
  if (url === undefined || (/^https?:\/\//i.test(url) && URL.canParse(url))) return url;
  throw new StintError(
    "invalid_definition",
    `publicUrl is ${quote(url)}. Use a full URL, such as "https://api.example.com".`,
  );
});

export const basePath = setting(["basePath"], ({ basePath: given = "" }: UrlOptions) => {
  const segments = given.trim().split("/").filter(Boolean);
  if (segments.every((segment) => /^[\w.~-]+$/.test(segment))) return segments.map((segment) => `/${segment}`).join("");
  throw new StintError("invalid_definition", `basePath is ${quote(given)}. Use a plain path, such as "/stint".`);
});
