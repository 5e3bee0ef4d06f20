// Stands in for a remote MCP server until MCP_URL is set. It speaks real MCP, without the network, and stores nothing.
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

const TICKETS = [
  { id: 7, title: "The lantern's page shows the wrong price" },
  { id: 8, title: "Order emails arrive twice" },
];

const saying = (text: string) => ({ content: [{ type: "text" as const, text }] });

function tracker(): McpServer {
  const server = new McpServer({ name: "tracker", version: "1" });
  server.registerTool("list_tickets", { description: "List the open tickets" }, () => saying(JSON.stringify(TICKETS)));
  server.registerTool(
    "close_ticket",
    { description: "Close a ticket", inputSchema: z.object({ id: z.number() }) },
    ({ id }) =>
      TICKETS.some((ticket) => ticket.id === id)
        ? saying(`A real tracker would now have closed ticket ${id}.`)
        : { ...saying(`There is no ticket ${id}.`), isError: true },
  );
  return server;
}

export function standInTracker(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  return createMcpHandler(tracker).fetch(new Request(url, init));
}
