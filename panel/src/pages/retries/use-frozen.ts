import { useEffect, useRef, useState } from 'react';
import { refreshes } from '../../api/query-client.ts';

const EVENTS = ['pointerover', 'pointerout', 'focusin', 'focusout'] as const;
/**
 * On a touch screen, an element stays hovered until the next touch. So a touch counts as hovering only for this long.
 */
const TOUCH_MS = 5000;

/** Whether the pointer or the keyboard's focus is in an element marked `data-freezes`. */
export function useInteracting(): boolean {
  const [interacting, setInteracting] = useState(false);
  useEffect(() => {
    let hoverEnds = Infinity;
    function check(): void {
      const hovered = Date.now() < hoverEnds && document.querySelector('[data-freezes]:hover, .tooltip:hover');
      setInteracting(Boolean(hovered || document.querySelector('[data-freezes] :focus-visible')));
    }
    function onEvent(event: Event): void {
      if (event instanceof PointerEvent) hoverEnds = event.pointerType === 'touch' ? Date.now() + TOUCH_MS : Infinity;
      // The check is delayed because, while the pointer or focus moves between two elements, neither matches the
      // selector.
      setTimeout(check);
    }
    for (const name of EVENTS) document.addEventListener(name, onEvent);
    // The browser may send no event when a focused element is removed, so the check also runs on a timer.
    const timer = setInterval(check, 1000);
    return () => {
      for (const name of EVENTS) document.removeEventListener(name, onEvent);
      clearInterval(timer);
    };
  }, []);
  return interacting;
}

interface FreezeOptions {
  frozen: boolean;
  /** The query's input. When it changes, the new reply is shown even while the data is frozen. */
  input: unknown;
}

/** Returns a query's data. While `frozen` is set, polling does not replace the data, but a refresh by the user does. */
export function useFrozen<Data>(
  { data, isFetchedAfterMount }: { data: Data | undefined; isFetchedAfterMount: boolean },
  { frozen, input }: FreezeOptions,
): Data | undefined {
  const key = JSON.stringify([input, refreshes.useValue(), isFetchedAfterMount]);
  const last = useRef({ key, shown: data });
  const { shown: before } = last.current;
  const shown = frozen && last.current.key === key && before && data ? before : data;
  useEffect(() => {
    last.current = { key, shown };
  });
  return shown;
}
