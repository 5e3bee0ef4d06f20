import { createContext, use } from "react";
import type { api } from "./client.ts";
import type { Route } from "./types.ts";

export type Viewer = Awaited<ReturnType<typeof api.auth.me>>;

export const ViewerContext = createContext<Viewer | null>(null);

export function useViewer(): Viewer {
  return use(ViewerContext) as Viewer;
}

/** Whether the viewer's role may use a route. The server decides: this only keeps the page from offering a refusal. */
export function useCan(): (route: Route) => boolean {
  const { routes } = useViewer();
  return (route) => routes.includes(route);
}
