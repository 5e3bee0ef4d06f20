import { createApp } from "stint";
import { dashboard } from "stint/dashboard";
import { mcp } from "stint/mcp";
import { assistant } from "./agent.ts";
import { remind } from "./tasks.ts";

export * from "stint/objects";
export default createApp({ agents: [assistant], tasks: [remind], plugins: [dashboard(), mcp()] });
