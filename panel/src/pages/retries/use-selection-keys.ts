import { type RefObject, useEffect } from 'react';

const CHECKBOX = '.entries input[type="checkbox"]';

/**
 * Puts the selection bar next in the tab order after the checkbox that was last changed, wherever that row is. The
 * arrow keys move between the checkboxes, so that the user can select many rows without tabbing through the bar.
 */
export function useSelectionKeys(bar: RefObject<HTMLElement | null>): void {
  useEffect(() => {
    let changed: HTMLElement | undefined;

    function onChange({ target }: Event): void {
      if (target instanceof HTMLElement && target.matches(CHECKBOX)) changed = target;
    }

    function nextFor({ key, shiftKey, target }: KeyboardEvent): HTMLElement | undefined {
      if (key === 'ArrowDown' || key === 'ArrowUp') {
        const boxes = [...document.querySelectorAll<HTMLElement>(CHECKBOX)];
        const index = boxes.indexOf(target as HTMLElement);
        return index === -1 ? undefined : boxes[index + (key === 'ArrowDown' ? 1 : -1)];
      }
      if (key !== 'Tab' || !changed?.isConnected) return undefined;
      const buttons = [...(bar.current?.querySelectorAll<HTMLElement>(':scope > button') ?? [])];
      if (shiftKey) return target === buttons[0] ? changed : undefined;
      // The browser then handles the Tab key as usual, starting from the checkbox.
      if (target === buttons.at(-1)) {
        changed.focus();
        changed = undefined;
      }
      return target === changed ? buttons[0] : undefined;
    }

    function onKeyDown(event: KeyboardEvent): void {
      const next = nextFor(event);
      if (!next) return;
      event.preventDefault();
      next.focus();
    }

    document.addEventListener('change', onChange);
    document.addEventListener('keydown', onKeyDown);
    return () => {
      document.removeEventListener('change', onChange);
      document.removeEventListener('keydown', onKeyDown);
    };
  }, [bar]);
}
