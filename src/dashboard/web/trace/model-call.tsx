import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Span } from "../api/types.ts";
import { count, dollars, duration, plural, sentence, visible } from "../lib/format.ts";
import { figure } from "../lib/time-series.ts";
import { path } from "../lib/url.ts";
import { Tags } from "../ui/labels.tsx";
import { Value } from "../ui/value.tsx";

type Attributes = Span["attributes"];

/** Any part of an attribute may have been cut short and replaced by a mark, so nothing's shape is assumed. */
const listOf = (value: unknown): unknown[] => (value == null ? [] : [value].flat());

export function modelFacts(attributes: Attributes): Record<string, ReactNode> {
  const get = (name: string) => attributes[`gen_ai.${name}`];
  const tokens = (total: string, part: string, label: string) => {
    const [all, some] = [figure(get(`usage.${total}`)), figure(get(`usage.${part}`))];
    return all !== null && count(all) + (some ? ` (${count(some)} ${label})` : "");
  };
  const [prompt, version] = [get("prompt.name"), get("prompt.version")];
  const firstChunk = figure(get("response.time_to_first_chunk"));
  const tools = listOf(attributes.tools).map(String);
  return {
    Model: [get("provider.name"), get("response.model") ?? get("request.model")].filter(Boolean).join(" · "),
    "Fallback for": !!attributes.fallbackFor && String(attributes.fallbackFor),
    "Left out": listOf(attributes.leftOut).join(". "),
    Prompt: !!prompt && (
      <Link href={path`/prompts/${String(prompt)}?to=${String(version)}`}>{`${prompt} v${version}`}</Link>
    ),
    "Input tokens": tokens("input_tokens", "cache_read.input_tokens", "cached"),
    "Output tokens": tokens("output_tokens", "reasoning.output_tokens", "reasoning"),
    Cost: get("usage.cost") != null && dollars(figure(get("usage.cost"))),
    "First chunk": firstChunk !== null && duration(firstChunk * 1000),
    Finish: listOf(get("response.finish_reasons")).join(", "),
    Tools: tools.length > 0 && <Tags tags={tools} />,
  };
}

export function ModelMessages({ attributes }: { attributes: Attributes }) {
  const instructions = attributes["gen_ai.system_instructions"];
  const earlier = figure(attributes.earlierMessages);
  const messages = [...listOf(attributes["gen_ai.input.messages"]), ...listOf(attributes["gen_ai.output.messages"])];
  return (
    <div className="model-messages">
      {!!instructions && <ModelMessage message={{ role: "instructions", parts: instructions }} />}
      {!!earlier && <p className="dim">{plural(earlier, "earlier message")}, recorded with earlier calls</p>}
      {messages.map((message, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: they have no ids, and never move
        <ModelMessage key={index} message={message} />
      ))}
    </div>
  );
}

function ModelMessage({ message }: { message: unknown }) {
  const { role = "more", parts = message } = Object(message);
  return (
    <div className="model-message" data-role={role}>
      <h3>{sentence(String(role))}</h3>
      {listOf(parts).map((part, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: they have no ids, and never move
        <ModelPart key={index} part={part} />
      ))}
    </div>
  );
}

function ModelPart({ part }: { part: unknown }) {
  const { type, content = part, name, arguments: input, response } = Object(part);
  if (type === "tool_call") return <Value label={`Calls ${name}`} value={input} />;
  if (type === "tool_call_response") return <Value label="Result" value={response?.value ?? response} />;
  if (typeof content !== "string") return <Value label="Part" value={part} />;
  return <p className={type === "reasoning" ? "plain-text dim" : "plain-text"}>{visible(content)}</p>;
}
