/** The first click may open or close a dialog, or another page. The second must not hit what has taken its place. */
export function guardDoubleClicks(): void {
  let first: Element | null = null;
  function onClick(event: MouseEvent) {
    const control = (event.target as Element).closest("label") ?? (event.target as Element).closest("a, button, input");
    if (event.detail === 1) first = control;
    if (event.detail < 2 || !control || control === first) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", onClick, { capture: true });
}
