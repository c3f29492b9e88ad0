/** The usual limit of a double click. */
const DOUBLE_CLICK_MS = 500;
/** How far a hand or a finger strays between the two clicks. */
const DOUBLE_CLICK_PX = 16;

/** `data-repeatable` marks a control that is harmless, and meant to be clicked quickly. */
const CONTROL = ':is(button, a[href]):not([data-repeatable])';

function isOnControl({ target }: Event): boolean {
  return target instanceof Element && target.closest(CONTROL) !== null;
}

/** A click that Enter or Space caused has no count. */
function isByKey({ detail }: MouseEvent): boolean {
  return detail === 0;
}

/**
 * Makes a double click count as one click, on the whole page. No button can do this for itself: by the second click, the
 * first has often put another button, dialog or page in its place. The same goes for a key that is pressed twice or held.
 */
export function ignoreSecondClicks(): void {
  let last: { click: MouseEvent; onControl: boolean } | undefined;

  function isSecond(event: MouseEvent): boolean {
    if (!last || !(last.onControl || isOnControl(event)) || isByKey(event) !== isByKey(last.click)) return false;
    const { timeStamp, clientX, clientY } = last.click;
    const soon = event.timeStamp - timeStamp < DOUBLE_CLICK_MS;
    const near = isByKey(event) || Math.hypot(event.clientX - clientX, event.clientY - clientY) <= DOUBLE_CLICK_PX;
    // The browser's own count follows the user's setting, which may be slower, but not every browser counts taps.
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
