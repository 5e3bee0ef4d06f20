import { memo } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import gfm from "remark-gfm";

/** The parser is slow on some long texts, and recurses for each level of nesting. Those are shown as they are. */
const MAX_CHARACTERS = 50_000;
const TOO_DEEP = /(?:[>*+[_-][ \t]{0,3}){200}/;

const external = { target: "_blank", rel: "noopener noreferrer nofollow" };

const components: Components = {
  a: ({ href, children }) =>
    href ? (
      <a href={href} title={href} {...external}>
        {children}
      </a>
    ) : (
      children
    ),
  // Loading an image would send its address, and whatever a model was tricked into putting there, to another host.
  img: ({ src, alt }) => <span className="dim" title={src}>{`[Image${alt ? `: ${alt}` : ""}]`}</span>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
};

/** A relative link would lead into the app, with the viewer's session. */
const absoluteOnly = (url: string) => (/^(https?:\/\/|mailto:)/i.test(url) ? url : undefined);

/** HTML in the text stays text. */
export const Markdown = memo(function Markdown({ text }: { text: string }) {
  if (text.length > MAX_CHARACTERS || TOO_DEEP.test(text)) return <p className="plain-text">{text}</p>;
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={[gfm]} components={components} urlTransform={absoluteOnly}>
        {text}
      </ReactMarkdown>
    </div>
  );
});
