import { Page } from "../ui/page.tsx";
import { QueueTable } from "./queue-table.tsx";

export default function Queues() {
  return (
    <Page title="Queues" badge={<span className="live">Live</span>}>
      <QueueTable />
    </Page>
  );
}
