import { ArrowUp, Braces, MessageSquareText, Plus, Square } from "lucide-react";
import { useEffect, useState } from "react";
import { type StintChat, useStintChat } from "stint/react";
import { Link } from "wouter";
import { connection } from "../api/client.ts";
import { useAgents } from "../api/queries.ts";
import type { AgentInfo } from "../api/types.ts";
import { useCan } from "../api/viewer.ts";
import { Asking } from "../approvals/asking.tsx";
import { path, useParams } from "../lib/url.ts";
import { readSchemaForm, SchemaForm } from "../tasks/schema-form.tsx";
import { FormAction } from "../ui/actions.tsx";
import { Button } from "../ui/button.tsx";
import { FilterSelect } from "../ui/filters.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, Notice } from "../ui/states.tsx";
import { CHAT_OPTIONS, Transcript } from "./transcript.tsx";

const SEND = "POST /v1/agents/{agent}/chat";

const newChatId = () => `playground-${crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36)}`;

export default function Playground() {
  const agents = useAgents();
  const [params, setParams] = useParams("agent", "chat");
  const agent = agents.data?.find(({ id }) => id === params.agent) ?? agents.data?.[0];
  useEffect(() => {
    if (!params.chat) setParams({ chat: newChatId() });
  }, [params.chat, setParams]);
  return (
    <Page
      title="Playground"
      layout="panes"
      actions={<Button label="New chat" icon={Plus} onClick={() => setParams({ chat: "" })} />}
    >
      <Loaded from={agents}>
        {(all) =>
          agent ? (
            params.chat && <Conversation key={agent.id} agent={agent} agents={all} chatId={params.chat} />
          ) : (
            <Empty
              icon={MessageSquareText}
              title="This app has no agents"
              code="createApp({ agents: [chat.agent({ id, run })] })"
            >
              Define one, give it to the app, and deploy.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Conversation({ agent, agents, chatId }: { agent: AgentInfo; agents: AgentInfo[]; chatId: string }) {
  const [, setParams] = useParams("agent", "chat");
  const [clientData, setClientData] = useState<unknown>();
  const chat = useStintChat({ ...connection, ...CHAT_OPTIONS, agent: agent.id, chatId, clientData });
  return (
    <>
      <div className="toolbar">
        <FilterSelect
          label="Agent"
          options={agents.map(({ id }) => id)}
          value={agent.id}
          onChange={(agent) => setParams({ agent, chat: "" })}
        />
        <FormAction
          route={SEND}
          label={clientData === undefined ? "Client data" : "Client data (set)"}
          icon={Braces}
          title="Client data"
          submit="Use it"
          run={async (form) => setClientData(readSchemaForm(agent.clientDataSchema, form, "Client data"))}
        >
          <p className="dim">It goes to the agent with each message.</p>
          <SchemaForm schema={agent.clientDataSchema} label="Client data" initial={clientData} />
        </FormAction>
        {chat.chat && (
          <Link className="push" href={path`/sessions/${chatId}`}>
            Open as a session
          </Link>
        )}
      </div>
      <Asking key={`asking ${chatId}`} pending={chat.pendingApprovals} />
      <Transcript
        key={chatId}
        chat={chat}
        chatId={chatId}
        empty={
          <Empty icon={MessageSquareText} title={`Chat with ${agent.id}`}>
            {agent.description && `${agent.description}. `}This is a real session: its tools run, and its model calls
            are billed.
          </Empty>
        }
      />
      {useCan()(SEND) ? <Composer chat={chat} /> : <Notice tone="info">Your role cannot send messages.</Notice>}
    </>
  );
}

function Composer({ chat }: { chat: StintChat }) {
  const [text, setText] = useState("");
  async function send() {
    if (!text.trim()) return;
    setText("");
    if (!(await chat.sendMessage({ text }))) setText((typed) => typed || text);
  }
  return (
    <div className="composer">
      <textarea
        rows={1}
        aria-label="Message"
        placeholder="Send a message"
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          send();
        }}
      />
      {(chat.status === "streaming" || chat.status === "submitted") && (
        <Button bare label="Stop" icon={Square} onClick={chat.stop} />
      )}
      <Button bare look="primary" label="Send" icon={ArrowUp} disabled={!text.trim()} onClick={send} />
    </div>
  );
}
