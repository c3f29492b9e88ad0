/** The longest time between the two clicks of a double click, as most systems define it. */
const DOUBLE_CLICK_MS = 500;
/** How far the pointer may move between the two clicks of a double click. */
const DOUBLE_CLICK_PX = 16;

/** `data-repeatable` marks a control that is harmless, and meant to be clicked quickly. */
const CONTROL = ':is(button, a[href]):not([data-repeatable])';

function isOnControl({ target }: Event): boolean {
  return target instanceof Element && target.closest(CONTROL) !== null;
}

/** A click that was caused by Enter or Space has a click count of 0. */
function isByKey({ detail }: MouseEvent): boolean {
  return detail === 0;
}

/**
 * Makes a double click count as one click, on the whole page. A button cannot do this for itself, because the first
 * click often replaces it with another button, dialog or page. Enter or Space also counts once if it is pressed twice
 * quickly or held down.
 */
export function ignoreSecondClicks(): void {
  let last: { click: MouseEvent; onControl: boolean } | undefined;

  function isSecond(event: MouseEvent): boolean {
    if (!last || !(last.onControl || isOnControl(event)) || isByKey(event) !== isByKey(last.click)) return false;
    const { timeStamp, clientX, clientY } = last.click;
    const soon = event.timeStamp - timeStamp < DOUBLE_CLICK_MS;
    const near = isByKey(event) || Math.hypot(event.clientX - clientX, event.clientY - clientY) <= DOUBLE_CLICK_PX;
    // The browser's click count respects the user's double-click setting, which may be slower than ours. Time and
    // distance are checked too, because not every browser counts taps.
    return event.detail > 1 || (soon && near);
  }

  function onMouse(event: MouseEvent): void {
    if (isSecond(event)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.type === 'click') {
      last = { click: event, onControl: isOnControl(event) };
    }
  }

  function onKey(event: KeyboardEvent): void {
    if (event.key !== 'Enter' && event.key !== ' ') last = undefined;
    else if (event.repeat && isOnControl(event)) event.preventDefault();
  }

  // The second press must not move the focus or open a list either.
  addEventListener('mousedown', onMouse, { capture: true });
  addEventListener('click', onMouse, { capture: true });
  addEventListener('keydown', onKey, { capture: true });
}
