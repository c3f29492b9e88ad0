import { expect, test } from 'vitest';
import { z } from 'zod';
import { LIMITS } from '../../src/core/limits.ts';
import { RawJson } from '../../src/index.ts';
import { startShop, track } from './shop-pipeline.ts';

const text = (more: object) => JSON.stringify(track('bad', more));
const DEEP = `{"p":${'['.repeat(100_000)}${']'.repeat(100_000)}}`;
const HUGE = text({ p: 'x'.repeat(LIMITS.largestPayloadBytes) });

test.each([
  ['the unknown type "trak"', text({ type: 'trak' })],
  ['no type', text({ type: 5 })],
  ['neither a userId nor an anonymousId', text({ userId: '' })],
  ['no name', text({ event: null })],
  ['no groupId', text({ type: 'group' })],
  ['no previousId', text({ type: 'alias' })],
  ['not a JSON object', 'null'],
  ['not a JSON object', '[1.10]'],
  ['not valid JSON. Its text is kept', '{"p":NaN}', '"{\\"p\\":NaN}"'],
  ['nested more than 256', DEEP, JSON.stringify(DEEP)],
  ['The start of its text is kept', HUGE, JSON.stringify(HUGE.slice(0, 2 ** 21))],
])(
  '"%s" makes one dead letter however often it is sent, and spares its neighbours',
  async (reason, bad, kept = bad) => {
    const { send, deliveredIds, reprise } = await startShop();
    const body = `{"batch":[${JSON.stringify(track('1'))},${bad},${JSON.stringify(track('2'))}]}`;
    expect((await send('batch', body)).json).toMatchObject({ accepted: 2, rejected: 1 });
    expect((await send('batch', body)).json).toMatchObject({ duplicates: 2, rejected: 1 });
    expect(await deliveredIds()).toEqual({ a: ['1', '2'], b: ['1', '2'] });
    const { events } = await reprise.dlq.search({ pipelineId: 'shop' });
    expect(events).toMatchObject([
      { queue: 'pipeline:shop', status: 'pending', error: expect.stringContaining(reason) },
    ]);
    expect((await reprise.job(events[0].id))?.payloadText === kept).toBe(true);
  },
);

test('replayed, an invalid event is pending again; corrected, it reaches its destinations once', async () => {
  const { shop, reprise, deliveredIds } = await startShop();
  const [{ id, error }] = (await shop.send(track('m', { userId: null }))).jobs;
  await reprise.dlq.replay(id);
  await reprise.drain();
  expect(await reprise.job(id)).toMatchObject({ status: 'pending', history: [{ error }, { error }] });

  await reprise.dlq.replay(id, { payload: track('m') });
  expect(await deliveredIds()).toEqual({ a: ['m'], b: ['m'] });
  const { jobs } = await shop.send(track('m'));
  expect(jobs).toMatchObject([{ duplicate: true }, { duplicate: true }]);
  expect(await reprise.job(id)).toMatchObject({ status: 'resolved', result: { jobs: jobs.map(({ id }) => ({ id })) } });
});

test("the sender's own correction is no duplicate of the invalid event", async () => {
  const { shop, deliveredIds } = await startShop();
  await shop.sendMany([track('m', { type: 'trak' }), new RawJson(` ${JSON.stringify(track('m'))}\n`)]);
  expect(await deliveredIds()).toEqual({ a: ['m'], b: ['m'] });
});

test('an event that some destinations refuse is a dead letter at each of those, and goes to the rest', async () => {
  const strict = z.looseObject({ total: z.number() });
  const careless = z.any().refine((event) => event.order.total > 0);
  const { shop, reprise, deliveredIds } = await startShop({
    queues: { any: {}, small: { maxPayloadBytes: 50 }, strict: { schema: strict }, careless: { schema: careless } },
  });
  const announced: string[] = [];
  reprise.on('pending', ({ queue }) => announced.push(queue));
  const { jobs } = await shop.send(track('m'));
  expect(jobs.map(({ error }) => error)).toEqual([
    null,
    expect.stringContaining('limit of 50 bytes'),
    expect.stringContaining('total: '),
    expect.stringContaining('undefined'),
  ]);
  expect(await deliveredIds()).toEqual({ any: ['m'], small: [], strict: [], careless: [] });
  expect([(await reprise.dlq.search({ pipelineId: 'shop' })).total, announced]).toEqual([
    3,
    ['small', 'strict', 'careless'],
  ]);

  await reprise.dlq.replay(jobs[1].id);
  await reprise.dlq.replay(jobs[2].id, { payload: track('m', { total: 5 }) });
  expect(await deliveredIds()).toEqual({ any: ['m'], small: ['m'], strict: ['m'], careless: [] });
});

test('from code, a value that JSON cannot hold is thrown back, and nothing is sent', async () => {
  const { shop, countJobs } = await startShop();
  await expect(shop.sendMany([track('1'), track('2', { total: Number.NaN })])).rejects.toThrow('index 1.total is NaN');
  await expect(shop.sendMany(track('1') as never)).rejects.toThrow('Use send for one');
  expect(await countJobs()).toBe(0);
});
