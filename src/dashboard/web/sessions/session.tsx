import { Lock, Square, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { useStintChat } from "stint/react";
import { Link, useLocation } from "wouter";
import { api, connection } from "../api/client.ts";
import { LIVE, useList, useRead } from "../api/queries.ts";
import type { Chat } from "../api/types.ts";
import { Asking } from "../approvals/asking.tsx";
import { shortId, spent } from "../lib/format.ts";
import { path, useId, useParams } from "../lib/url.ts";
import { LogList } from "../logs/list.tsx";
import { announceErasure, UNAWAITED } from "../runs/erased.tsx";
import { Trace } from "../trace/trace.tsx";
import { Action, FormAction } from "../ui/actions.tsx";
import { Button } from "../ui/button.tsx";
import { Segments } from "../ui/filters.tsx";
import { Id, Status, Tags, Time } from "../ui/labels.tsx";
import { Facts, Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { CHAT_OPTIONS, Transcript } from "./transcript.tsx";

const TABS = [
  ["", "Transcript"],
  ["trace", "Trace"],
  ["logs", "Logs"],
] as const;

export default function Session() {
  const id = useId();
  const chat = useRead(["chat", id], () => api.chats.retrieve(id), { every: LIVE });
  const [{ tab, turn }, setParams] = useParams("tab", "turn", "span");
  const tabs = (
    <>
      <Segments label="View" options={TABS} value={tab} onChange={(tab) => setParams({ tab, turn: "", span: "" })} />
      {turn && <Button label="Show every turn" onClick={() => setParams({ turn: "" })} />}
    </>
  );
  return (
    <Page
      layout="panes"
      parent={["Sessions", "/sessions"]}
      title={chat.data?.title || shortId(id)}
      badge={chat.data && <Status of={chat.data.status} />}
      actions={chat.data && <Controls chat={chat.data} />}
    >
      <Loaded from={chat} noun="session">
        {(data) =>
          tab === "trace" || tab === "logs" ? (
            <>
              <Summary chat={data} />
              {tab === "trace" && <ChatTrace id={id} turn={turn} tabs={tabs} />}
              {tab === "logs" && <LogList scope={{ chatId: id, since: data.createdAt }} tabs={tabs} />}
            </>
          ) : (
            <LiveTranscript key={id} chat={data} tabs={tabs} />
          )
        }
      </Loaded>
    </Page>
  );
}

function LiveTranscript({ chat, tabs }: { chat: Chat; tabs: ReactNode }) {
  const { id, agent } = chat;
  const live = useStintChat({ ...connection, ...CHAT_OPTIONS, agent, chatId: id });
  return (
    <>
      <Asking pending={live.pendingApprovals} />
      <Summary chat={chat} />
      <div className="toolbar">{tabs}</div>
      <Transcript chat={live} chatId={id} empty={<p className="padded dim">This session has no messages yet.</p>} />
    </>
  );
}

function ChatTrace({ id, turn, tabs }: { id: string; turn?: string; tabs: ReactNode }) {
  const spans = useList(["chat trace", id, turn], (cursor) => api.chats.trace(id, { turn, cursor }), {
    all: true,
    every: LIVE,
  });
  return <Trace spans={spans} tabs={tabs} />;
}

function Summary({ chat: { id, agent, owner, tenant, tags, createdAt, expiresAt } }: { chat: Chat }) {
  const spend = useRead(["chat cost", id], () => api.chats.cost(id, { limit: 1 }), { every: LIVE * 3 }).data?.total;
  return (
    <Facts
      row
      items={{
        Session: <Id id={id} />,
        Agent: <Link href={path`/sessions?agent=${agent}`}>{agent}</Link>,
        Tenant: tenant && <Link href={path`/sessions?tenant=${tenant}`}>{tenant}</Link>,
        Owner: owner && <Link href={path`/sessions?owner=${owner}`}>{owner}</Link>,
        Started: <Time at={createdAt} />,
        Expires: expiresAt && <Time at={expiresAt} />,
        Cost: !!spend?.calls && spent(spend),
        Tags: tags.length > 0 && <Tags tags={tags} />,
      }}
    />
  );
}

/** All of them stay, whatever the status, so that on a phone the header keeps its height. */
function Controls({ chat: { id, status, turnId } }: { chat: Chat }) {
  const [, navigate] = useLocation();
  return (
    <>
      <FormAction
        bare
        look="quiet"
        route="DELETE /v1/chats/{chatId}"
        label="Erase"
        icon={Trash2}
        title="Erase this session?"
        submit="Erase session"
        danger
        run={async () => {
          announceErasure("Erased the session", await api.chats.delete(id));
          navigate("/sessions");
        }}
      >
        <p>Its messages, subtasks and traces are erased. This cannot be undone.</p>
        <p>{UNAWAITED}</p>
      </FormAction>
      <FormAction
        disabled={status === "closed"}
        route="POST /v1/chats/{chatId}/close"
        label="Close session"
        icon={Lock}
        title="Close this session?"
        submit="Close session"
        danger
        done="Closed the session"
        run={() => api.chats.close(id)}
      >
        <p>It takes no more messages, for good. It can still be read.</p>
      </FormAction>
      <Action
        disabled={status !== "running"}
        route="POST /v1/chats/{chatId}/stop"
        label="Stop"
        icon={Square}
        done="Stopped the turn"
        run={() => api.chats.stop(id, { turnId: turnId ?? undefined })}
      />
    </>
  );
}
