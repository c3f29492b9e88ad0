import type { Locator } from 'playwright-core';
import { expect } from 'vitest';
import { waitFor } from '../support/wait-for.ts';

/** Waits until an element shows this text. */
export function seeText(locator: Locator, text: string | RegExp): Promise<void> {
  return waitFor(async () => expect(await locator.innerText()).toMatch(text));
}
