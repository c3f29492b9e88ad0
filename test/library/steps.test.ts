import { expect, it } from 'vitest';
import type { Handler } from '../../src/index.ts';
import { createTestReprise } from '../../src/testing/index.ts';

const error = new Error('down');
const fail = () => Promise.reject(error);

const CASES: [string, string | null, Handler][] = [
  ['the innermost step', 'inner', ({ step }) => step('outer', () => step('inner', fail))],
  [
    'the step of a wrapped error',
    'send',
    ({ step }) => step('send', fail).catch((cause) => Promise.reject(new Error('wrapped', { cause }))),
  ],
  [
    'the last step that threw a shared error',
    'backup',
    ({ step }) => step('main', fail).catch(() => step('backup', fail)),
  ],
  [
    'no step for an error from outside them',
    null,
    ({ step }) => step('send', fail).catch(() => Promise.reject(new Error('other'))),
  ],
];

it.each(CASES)('names %s', async (_, step, handler) => {
  const reprise = await createTestReprise();
  reprise.queue('work').work(handler);
  const { id } = await reprise.queue('work').add(1);
  await reprise.drain();

  expect(await reprise.dlq.get(id)).toMatchObject({ step });
  await reprise.close();
});
