import { useLayoutEffect, useRef, useState } from "react";

/** Within this distance of the end, the reader is taken to be following. */
const NEAR_PX = 40;

const isAtEnd = (box: HTMLElement) => box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_PX;

/**
 * Keeps a scrolling box at its end as text arrives, unless the reader has scrolled up. It stands still while `asking`,
 * since scrolling would put one question's button where another's was.
 */
export function useFollow(asking: boolean) {
  const ref = useRef<HTMLElement>(null);
  const last = useRef({ following: true, top: 0, asking });
  const [behind, setBehind] = useState(false);
  const toEnd = () => ref.current?.scrollTo({ top: ref.current.scrollHeight });

  useLayoutEffect(() => {
    const box = ref.current as HTMLElement;
    const content = box.firstElementChild as HTMLElement;
    // If the content shrank, the browser would scroll back.
    content.style.minHeight = asking ? `${content.getBoundingClientRect().height}px` : "";
    if (last.current.following && !(asking && last.current.asking)) toEnd();
    last.current.asking = asking;
    setBehind(!isAtEnd(box));
  });

  function onScroll() {
    const box = ref.current as HTMLElement;
    if (isAtEnd(box) || box.scrollTop < last.current.top) last.current.following = isAtEnd(box);
    last.current.top = box.scrollTop;
    setBehind(!isAtEnd(box));
  }
  return { box: { ref, onScroll }, behind, toEnd };
}
