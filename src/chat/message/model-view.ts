import { Buffer } from "node:buffer";
import { convertToModelMessages, type ModelMessage, type UIMessage } from "ai";
import { refusalForModel } from "../../ai/approval-wait.ts";
import { markStoredResults } from "../../ai/stored-results.ts";
import { cut } from "../../engine/json.ts";
import { asTool, isCutOff, isData, isText, type Part, stepsOf, toolName } from "./parts.ts";

/**
 * The transcript as a model should see it: without what only a page can use, or what a stop left half written. If a
 * provider refuses the rest, the model call repairs it.
 */
export async function toModelMessages(messages: UIMessage[]): Promise<ModelMessage[]> {
  const visible = messages.map((message): UIMessage => {
    const parts = message.parts.flatMap(readable);
    if (message.role === "assistant") return { ...message, parts: stepsOf(parts).flatMap(step) };
    // The SDK refuses a system message among the others, and so do some providers.
    const note: Part[] = message.role === "system" ? [{ type: "text", text: "[A note from the application]" }] : [];
    const own = parts.filter((part) => part.type !== "text" || part.text.trim() !== "");
    return { ...message, role: "user", parts: [...note, ...own] };
  });
  return markStoredResults(await convertToModelMessages(visible.filter(({ parts }) => parts.length > 0)), visible);
}

/** On a file that it cannot read, the SDK throws before any model is asked, so no repair would get the chance. */
function readable(part: Part): Part[] {
  if (part.type !== "file" && part.type !== "reasoning-file") return isData(part) ? [] : [part];
  const url = readableUrl(part.url);
  if (url !== undefined) return [url === part.url ? part : { ...part, url }];
  const what = /^\s*data:/i.test(part.url) ? "its data is damaged" : cut(part.url, 2000, "url");
  return part.type === "file" ? [{ type: "text", text: `[An attached file: ${what}]` }] : [];
}

/** Not a link that only the app's own page can follow. The SDK takes every data URL for base64, which it need not be. */
function readableUrl(url: string): string | undefined {
  if (!/^\s*data:/i.test(url)) return URL.canParse(url) ? url : undefined;
  const start = url.indexOf(",") + 1;
  if (start === 0) return undefined;
  const [header, data] = [url.slice(0, start - 1), url.slice(start)];
  if (!/;\s*base64\s*$/i.test(header)) return `${header};base64,${Buffer.from(unescapeText(data)).toString("base64")}`;
  if (isBase64(data)) return URL.canParse(`${header},`) ? url : undefined;
  const joined = unescapeText(data).replace(/\s/g, "");
  return isBase64(joined) ? `${header},${joined}` : undefined;
}

/** As far as the SDK reads to tell a file's type, which is further for an MP3 with a tag. */
function isBase64(data: string): boolean {
  const start = data.slice(0, data.startsWith("SUQz") ? 200_000 : 256);
  return /^[\w+/-]*={0,2}$/.test(start) && start.length % 4 !== 1 && (start.length % 4 === 0 || !start.endsWith("="));
}

function unescapeText(text: string): string {
  return text.replace(/(%[0-9a-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll("%", ""), "hex").toString());
}

/** A `custom` part is a provider's own note, such as the one with which Anthropic opens every response. */
function isOutput(part: Part): boolean {
  return part.type === "text" ? part.text.trim() !== "" : !["reasoning", "step-start", "custom"].includes(part.type);
}

/** Providers take reasoning only whole, and only along with what it led to. A step that was cut short keeps its bare text. */
function step(parts: Part[]): Part[] {
  const whole = !parts.some(isCutOff) && parts.some(isOutput);
  return parts.flatMap((part): Part[] => {
    if (isText(part) && !whole)
      return part.type === "text" && part.text.trim() ? [{ type: "text", text: part.text }] : [];
    if (part.type === "text" && part.text === "" && !part.providerMetadata) return [];

    const tool = asTool(part);
    // The provider never issued this result, so it is told in words.
    if (tool && isCutOff(part)) return [{ type: "text", text: `[${toolName(tool)}: ${tool.errorText}]` }];
    if (!tool?.approval || tool.state !== "output-denied") return [part];
    // In this state the SDK words a rule's denial just as it did when the model first saw it.
    if (tool.approval.isAutomatic) return [{ ...tool, state: "approval-responded" } as Part];
    return [{ ...tool, approval: { ...tool.approval, reason: refusalForModel(tool.approval.reason) } } as Part];
  });
}
