export { DurableObject, env, exports } from "cloudflare:workers";
