import { api } from "../api/client.ts";
import { useList } from "../api/queries.ts";
import type { Eval } from "../api/types.ts";

export const useDatasets = () => useList(["datasets"], (cursor) => api.datasets.list({ cursor }), { all: true });

/** As "agent support". */
export const targetName = (target: Eval["target"]) => Object.entries(target).flat().join(" ");
