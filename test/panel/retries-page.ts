import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import type { StartedApi } from '../support/start-api.ts';
import { waitFor } from '../support/wait-for.ts';

export function button(scope: Pick<Page, 'getByRole'>, name: string) {
  return scope.getByRole('button', { name, exact: true });
}

export function rowOf(page: Page, id: string) {
  return page.getByRole('row').filter({ has: page.getByText(id, { exact: true }) });
}

/** Waits until the table lists just these entries, in this order. */
export function seeRows(page: Page, ids: readonly string[]) {
  return waitFor(async () => expect(await page.locator('.entry-link .mono').allTextContents()).toEqual(ids));
}

/** Waits until the jobs have these statuses in the database. */
export function expectStatuses({ reprise }: Pick<StartedApi, 'reprise'>, expected: Record<string, string | undefined>) {
  return waitFor(async () => {
    for (const [id, status] of Object.entries(expected)) expect((await reprise.job(id))?.status, id).toBe(status);
  });
}

/** Lets the page's next poll fall due. It needs `page.clock.install()`. */
export function skipToNextPoll(page: Page) {
  return page.clock.fastForward(60_000);
}
