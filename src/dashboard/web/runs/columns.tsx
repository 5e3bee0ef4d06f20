import type { RunSummary } from "../api/types.ts";
import { elapsed, shortId } from "../lib/format.ts";
import { path } from "../lib/url.ts";
import { Badge, Status, Tags, Time } from "../ui/labels.tsx";
import { type Column, RowLink } from "../ui/table.tsx";

export const RUN_COLUMNS: Column<RunSummary>[] = [
  { name: "Status", cell: ({ status }) => <Status of={status} /> },
  {
    name: "Task",
    look: ["grow"],
    cell: ({ id, taskIdentifier, evalId, error }) => (
      <>
        <RowLink href={path`/runs/${id}`}>{taskIdentifier}</RowLink> {evalId && <Badge>Eval</Badge>}
        {error && <span className="after">{error.message}</span>}
      </>
    ),
  },
  { name: "Tags", look: ["extra"], cell: ({ tags }) => <Tags tags={tags.slice(0, 2)} /> },
  { name: "Run", look: ["extra", "dim"], cell: ({ id }) => <code>{shortId(id)}</code> },
  { name: "Duration", look: ["extra", "number"], cell: ({ startedAt, finishedAt }) => elapsed(startedAt, finishedAt) },
  { name: "Created", look: ["number", "dim"], cell: ({ createdAt }) => <Time at={createdAt} /> },
];
