import { useParams } from "../lib/url.ts";
import { AgentFilter, TaskFilter } from "../ui/filters.tsx";
import { Page } from "../ui/page.tsx";
import { PeriodFilter } from "../ui/period.tsx";
import { LogList } from "./list.tsx";

export default function Logs() {
  const [{ task, agent, since = "24h" }, setParams] = useParams("task", "agent", "since");
  return (
    <Page title="Logs" layout="panes" badge={<span className="live">Live</span>}>
      <LogList scope={{ task, agent, since }}>
        <TaskFilter value={task} onChange={(task) => setParams({ task })} />
        <AgentFilter value={agent} onChange={(agent) => setParams({ agent })} />
        <PeriodFilter value={since} onChange={(since) => setParams({ since })} />
      </LogList>
    </Page>
  );
}
