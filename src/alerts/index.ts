export { alerts } from "./api.ts";
