import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, it, onTestFinished } from 'vitest';
import { type Handler, type Middleware, PermanentError } from '../../src/index.ts';
import { createTestReprise } from '../../src/testing/index.ts';

async function open() {
  const reprise = await createTestReprise();
  onTestFinished(() => reprise.close());
  return reprise;
}

async function runWith(middleware: Middleware, handler: Handler) {
  const reprise = await open();
  reprise.use(middleware);
  reprise.queue('mail').work(handler);
  const { id } = await reprise.queue('mail').add(1);
  await reprise.drain();
  return reprise.job(id);
}

it('wraps every attempt from the outside in, carries context, and can be removed', async () => {
  const reprise = await open();
  const context = new AsyncLocalStorage<string>();
  const seen: unknown[] = [];
  const queue = reprise.queue('mail', { retry: { delays: ['1m'] } });
  queue.work(async ({ attempt }) => {
    seen.push(`handler in ${context.getStore()}`);
    if (attempt === 1) throw new Error('Down');
  });
  reprise.use((job, next) => context.run(`attempt ${job.attempt}`, next));
  const remove = reprise.use((_, next) => next().finally(() => seen.push(`after ${context.getStore()}`)));
  await queue.add(1);
  await reprise.drain();
  remove();
  await reprise.advance('1m');
  expect(seen).toEqual(['handler in attempt 1', 'after attempt 1', 'handler in attempt 2']);
  expect(() => reprise.use('log' as never)).toThrow(/must be a function/);
});

it('wraps each job of a batch, with its own outcome', async () => {
  const reprise = await open();
  const outcomes: unknown[] = [];
  reprise.use(async (_, next) => void outcomes.push(await next().catch(({ message }) => message)));
  reprise.queue('mail').workBatch((jobs) => jobs.map(({ payload }) => (payload ? jobs.length : new Error('Bad'))));
  await reprise.queue('mail').addMany([true, false]);
  await reprise.drain();
  expect(outcomes.sort()).toEqual([2, 'Bad']);
});

const fail = () => Promise.reject(new Error('Down'));
const failedWith = (status: string, words: string) => ({
  status,
  history: [{ error: expect.stringContaining(words) }],
});

it.each<[string, Middleware, Handler, object]>([
  ['does not return the result', async (_, next) => void (await next()), () => 7, { result: 7 }],
  ['does not await', (_, next) => void next(), fail, failedWith('retrying', 'Down')],
  ['does not throw again', (_, next) => next().catch(() => {}), fail, failedWith('retrying', 'Down')],
  ['never calls next', () => {}, () => 7, failedWith('retrying', 'did not call next')],
  ['calls next twice', (_, next) => next().then(next), () => 7, failedWith('retrying', 'twice')],
  ['skips the job', () => 'skipped', fail, { status: 'succeeded', result: 'skipped' }],
  [
    'throws its own error',
    (_, next) => next().catch(() => Promise.reject(new PermanentError('Gone'))),
    fail,
    failedWith('pending', 'Gone'),
  ],
])('has a safe outcome for a middleware that %s', async (_, middleware, handler, expected) => {
  expect(await runWith(middleware, handler)).toMatchObject(expected);
});
