import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { basePath } from "./api/client.ts";
import { queryClient } from "./api/queries.ts";
import { guardDoubleClicks } from "./lib/double-click.ts";
import { App } from "./shell/app.tsx";
import "./styles/index.css";

// The AI SDK's zod would otherwise try `new Function`, which the page's policy reports.
Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });

guardDoubleClicks();

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <Router base={`${basePath}/dashboard`}>
      <App />
    </Router>
  </QueryClientProvider>,
);
