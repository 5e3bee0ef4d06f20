import { type ChangeObject, diffLines, diffWordsWithSpace } from "diff";
import { useMemo } from "react";
import { visible } from "../lib/format.ts";

/** Two long texts with little in common would take seconds. They are shown as one replaced by the other. */
const PATIENCE = { timeout: 200 };

type Change = Pick<ChangeObject<string>, "value" | "added" | "removed">;

/** Lines that are the same, removed or added. Where some replace others, the words that differ are marked. */
function compare(before: string, after: string): (Change & { words: Change[] })[] {
  const blocks = diffLines(`${before}\n`, `${after}\n`, { ...PATIENCE, stripTrailingCr: true }) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  return blocks.map((block, index) => {
    const [old, fresh] = block.removed ? [block, blocks[index + 1]] : [blocks[index - 1], block];
    const words = old?.removed && fresh?.added ? diffWordsWithSpace(old.value, fresh.value, PATIENCE) : undefined;
    const own = words?.filter((word) => (block.removed ? !word.added : !word.removed));
    return { ...block, words: own ?? [{ value: block.value, added: false, removed: false }] };
  });
}

export function Diff({ before, after }: { before: string; after: string }) {
  const blocks = useMemo(() => compare(before, after), [before, after]);
  if (!before && !after) return null;
  // biome-ignore-start lint/suspicious/noArrayIndexKey: a change is known only by its place
  return (
    <pre className="diff">
      {blocks.map(({ added, removed, words }, index) => {
        const Block = added ? "ins" : removed ? "del" : "span";
        return (
          <Block key={index}>
            {words.map(({ value, added, removed }, place) =>
              added || removed ? <mark key={place}>{visible(value)}</mark> : visible(value),
            )}
          </Block>
        );
      })}
    </pre>
  );
  // biome-ignore-end lint/suspicious/noArrayIndexKey: as above
}
