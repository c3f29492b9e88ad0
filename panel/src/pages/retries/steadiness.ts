import { useEffect, useRef, useState } from 'react';
import { refreshes } from '../../api/query-client.ts';

const EVENTS = ['pointerover', 'pointerout', 'focusin', 'focusout'] as const;
/** What a finger has touched stays hovered until the next touch, so it counts only for a while. */
const TOUCH_MS = 5000;

/** Whether the pointer or the keyboard's focus is in an element marked `data-steady`. */
export function useEngaged(): boolean {
  const [engaged, setEngaged] = useState(false);
  useEffect(() => {
    let hoverEnds = Infinity;
    function check(): void {
      const hovered = Date.now() < hoverEnds && document.querySelector('[data-steady]:hover, .tooltip:hover');
      setEngaged(Boolean(hovered || document.querySelector('[data-steady] :focus-visible')));
    }
    function onEvent(event: Event): void {
      if (event instanceof PointerEvent) hoverEnds = event.pointerType === 'touch' ? Date.now() + TOUCH_MS : Infinity;
      // Between leaving one element and entering the next, neither matches.
      setTimeout(check);
    }
    for (const name of EVENTS) document.addEventListener(name, onEvent);
    // No event tells of a focused element's removal.
    const timer = setInterval(check, 1000);
    return () => {
      for (const name of EVENTS) document.removeEventListener(name, onEvent);
      clearInterval(timer);
    };
  }, []);
  return engaged;
}

interface Steadying {
  held: boolean;
  /** What was asked for. When it changes, the new reply is shown even while held. */
  asked: unknown;
}

/** A query's data, which polling does not replace while `held`. */
export function useSteady<Data>(
  { data, isFetchedAfterMount }: { data: Data | undefined; isFetchedAfterMount: boolean },
  { held, asked }: Steadying,
): Data | undefined {
  const key = JSON.stringify([asked, refreshes.useValue(), isFetchedAfterMount]);
  const last = useRef({ key, shown: data });
  const { shown: before } = last.current;
  const shown = held && last.current.key === key && before && data ? before : data;
  useEffect(() => {
    last.current = { key, shown };
  });
  return shown;
}
