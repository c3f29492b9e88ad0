import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ANY, type Condition, formatCondition, JSON_TYPES } from '../../../src/core/dlq/condition.ts';
import { conditionMatcher } from '../../../src/core/dlq/match-condition.ts';
import { RawJson } from '../../../src/core/jobs/payload.ts';
import { PermanentError } from '../../../src/index.ts';
import { seeded } from '../../support/seeded.ts';
import { describeEachStore } from '../../support/stores.ts';
import { type Instance, idsOf, openInstance, range, refusal } from '../instance.ts';

const NAMES = ['user_id', 'a', 'a.b', '0', 'é', 'a/b', '%', '\u0000', ''];
const TEXTS = [
  '42',
  '42.0',
  'JPY',
  'jpy',
  'a/b',
  'a"b\\',
  '100%_',
  'É',
  '円😀',
  '\u0000',
  '\ud800',
  'true',
  '',
  '円'.repeat(30),
];
const NUMBERS = [
  '42',
  '42.0',
  '4.2e1',
  '0',
  '-0.0',
  '1.50',
  '1.5',
  '9007199254740992',
  '9007199254740993',
  '9007199254740993.0',
  '1e400',
  '-1E-400',
  '1e999999',
];

const escaped = (text: string) =>
  `"${text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)}"`;
const spelled = (texts: string[]) =>
  fc.constantFrom(...texts).chain((text) => {
    const plain = JSON.stringify(text);
    return fc.constantFrom(plain, plain, plain, plain, plain, plain.replaceAll('/', '\\/'), escaped(text));
  });
const { object: payloads } = fc.letrec<{ value: string; object: string }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(...NUMBERS, 'true', 'null'),
    spelled(TEXTS),
    fc.array(tie('value'), { maxLength: 2 }).map((items) => `[${items.join(' ,')}]`),
    tie('object'),
  ),
  object: fc
    .array(fc.tuple(spelled(['user_id', 'a', ...NAMES]), fc.constantFrom(':', ' :\n'), tie('value')), { maxLength: 4 })
    .map((members) => `{${members.map((parts) => parts.join('')).join(',')}}`),
}));
const paths = fc.oneof(
  fc.constant(['user_id']),
  fc.array(fc.constantFrom(ANY, ANY, ...NAMES), { minLength: 1, maxLength: 2 }),
);
const conditions = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      path: paths,
      operator: fc.constantFrom('=', '=', '=', '=', '!='),
      value: fc.constantFrom(...TEXTS, ...NUMBERS),
    }),
  },
  fc.record({
    path: paths,
    operator: fc.constant('~'),
    value: fc.constantFrom('4', '/', '"', '%', 'É', '😀', '\u0000'),
  }),
  fc.record({ path: paths, operator: fc.constantFrom('<', '<=', '>', '>='), value: fc.constantFrom(...NUMBERS) }),
  fc.record({ path: paths, operator: fc.constant(':'), value: fc.constantFrom(...JSON_TYPES) }),
  fc.record({ path: paths, operator: fc.constantFrom('present', 'missing') }),
) as fc.Arbitrary<Condition>;

/** Makes a dead letter of each payload, and returns their ids. */
async function deadLetters({ reprise }: Instance, list: readonly unknown[], options = {}, name = 'orders') {
  const queue = reprise.queue(name, { retry: { maxRetries: 0 }, ...options });
  return idsOf(await Promise.all(list.map((payload) => queue.addFailed(payload, new Error('Refused')))));
}

async function found({ dlq }: Instance, filter: object) {
  return idsOf((await dlq.search({ ...filter, limit: 200 })).events).sort();
}

describeEachStore('the filters where and text', (store) => {
  test('where finds exactly the entries that the matcher accepts, however the JSON is written', {
    timeout: 120_000,
  }, async () => {
    const instance = await openInstance(store);
    const deep = `${'{"a":'.repeat(250)}42${'}'.repeat(250)}`;
    const large = `{"pad":"${'x'.repeat(9000)}","user_id":42,"a":"JPY"}`;
    const keyed = [...NUMBERS, ...TEXTS.flatMap((text) => [JSON.stringify(text), escaped(text)])].map(
      (value) => `{"user_id":${value}}`,
    );
    const texts = [...fc.sample(payloads, seeded(140)), ...keyed, deep, large];
    const ids = await deadLetters(
      instance,
      texts.map((text) => new RawJson(text)),
    );
    const deepest: Condition = { path: Array(250).fill('a'), operator: '=', value: '42' };
    let withMatches = 0;
    for (const condition of [deepest, ...fc.sample(conditions, seeded(store.name === 'D1' ? 50 : 200))]) {
      const where = formatCondition(condition);
      const expected = ids.filter((_, index) => conditionMatcher(condition)(texts[index] ?? '')).sort();
      expect(await found(instance, { where }), where).toEqual(expected);
      if (expected.length > 0) withMatches++;
    }
    expect(withMatches).toBeGreaterThan(20);
  });

  test('text looks in the latest error and response, in any letter case', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    let replies = ['{"error":"Währung \\"JPY\\" ΟΔΟΣ"}', '100% \u212aelvin', 'first'];
    const queue = reprise.queue<number>('hooks', { breaker: false });
    queue.work((job) => {
      job.log('only logged');
      job.recordResponse(422, replies[job.payload] ?? '');
      throw new PermanentError(job.payload === 1 ? 'ÉCHEC total' : 'Refused');
    });
    const [a, b, c = ''] = idsOf(await queue.addMany([0, 1, 2]));
    await reprise.drain();
    replies = ['', '', 'second'];
    await dlq.replay(c);
    await reprise.drain();
    const expected = {
      WÄHRUNG: [a],
      '\\"jpy': [a],
      οδος: [a],
      'échec TOTAL': [b],
      '0% kel': [b],
      REFUSED: [a, c],
      second: [c],
      first: [],
      'only logged': [],
      '.*': [],
      _: [],
    };
    for (const [text, ids] of Object.entries(expected)) expect(await found(instance, { text }), text).toEqual(ids);
    expect(await found(instance, { text: 'refused', where: '.>1' })).toEqual([c]);
    expect(idsOf((await dlq.jobs({ text: 'échec' })).items)).toEqual([b]);
  });

  test('a search key follows an edit, and finds entries from before it was a search key', async () => {
    const instance = await openInstance(store);
    const [old = ''] = await deadLetters(instance, [{ order: 7 }]);
    const later = await instance.another();
    const [recent = ''] = await deadLetters(later, [{ order: 7 }], { searchKeys: ['order'] });
    expect(await found(later, { q: '7' })).toEqual([recent]);
    expect(await found(later, { where: 'order=7' })).toEqual([old, recent].sort());
    await later.dlq.replay(recent, { payload: { order: 8 } });
    expect(await found(later, { where: 'order=7', status: 'all' })).toEqual([old]);
    expect(await found(later, { where: 'order=8', status: 'all' })).toEqual([recent]);
  });

  test('searches, causes, exports and actions agree on more entries than one batch holds', {
    timeout: 120_000,
  }, async () => {
    const instance = await openInstance(store);
    const { dlq } = instance;
    const ids = await deadLetters(
      instance,
      range(4500).map((n) => ({ n, user_id: n % 2 })),
    );
    const filter = { where: ['user_id=1', 'n>=100'] };
    const wanted = ids.filter((_, n) => n % 2 === 1 && n >= 100);
    const first = await dlq.search({ ...filter, limit: 3 });
    expect(first.total).toBe(2200);
    expect(idsOf(first.events)).toEqual(wanted.slice(-3).reverse());
    const second = wanted.slice(-6, -3).reverse();
    expect(idsOf((await dlq.search({ ...filter, limit: 3, cursor: first.cursor ?? '' })).events)).toEqual(second);
    expect(idsOf((await dlq.search({ ...filter, limit: 3, offset: 3 })).events)).toEqual(second);
    expect((await dlq.search({ where: 'n>=1' })).total).toBe(4499);
    expect((await dlq.search({ q: '1', where: 'n<10' })).total).toBe(5);
    expect((await dlq.causes(filter)).items).toMatchObject([{ count: 2200 }]);
    expect(await dlq.jobs({ ...filter, limit: 1 })).toMatchObject({ total: 2200, items: [{ id: wanted.at(-1) }] });
    const exported = [];
    for await (const { id } of await dlq.export(filter)) exported.push(id);
    expect(exported).toEqual(wanted);

    expect(await dlq.discardMatching({ filter, dryRun: true })).toMatchObject({ matched: 2200 });
    expect(await dlq.discardMatching({ filter, confirmCount: 2200 })).toMatchObject({ discarded: 2200 });
    expect(await dlq.replayMatching({ filter: { where: 'n<3' }, confirmCount: 3 })).toMatchObject({ queued: 3 });
    expect(await dlq.stats()).toMatchObject({ discarded: 2200, retrying: 3, pending: 2297 });
    expect((await dlq.replays()).items).toMatchObject([{ filter: { where: ['n<3'] } }]);
  });

  test('a scan stays exact where entries are dense, sparse and large in turn', { timeout: 120_000 }, async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue<{ n: number }>('hooks', { breaker: false, concurrency: 500 });
    const fails = (n: number) => n < 3000 || n > 5500 || n % 7 === 0;
    const padOf = (n: number, every: number) => 'x'.repeat(n % every === 0 ? 5000 : 0);
    queue.work((job) => {
      const { n } = job.payload;
      if (!fails(n)) return;
      job.recordResponse(422, `reply ${n % 3}`);
      for (const _ of range(5)) if (padOf(n, 301)) job.log(padOf(n, 301));
      throw new PermanentError(n % 2 ? 'Odd' : 'Even');
    });
    for (const start of range(7))
      await queue.addMany(range(1000).map((index) => ({ n: 1000 * start + index, pad: padOf(index, 400) })));
    await reprise.drain();
    const cases: [object, (n: number) => boolean][] = [
      [{ where: '!coupon' }, () => true],
      [{ where: 'n>=10' }, (n) => n >= 10],
      [{ text: 'odd' }, (n) => n % 2 === 1],
      [{ text: 'REPLY 1' }, (n) => n % 3 === 1],
      [{ text: 'reply 0', where: 'n<6000' }, (n) => n % 3 === 0 && n < 6000],
    ];
    for (const [filter, holds] of cases)
      expect((await dlq.search(filter)).total, JSON.stringify(filter)).toBe(
        range(7000).filter(fails).filter(holds).length,
      );
    const filter = { text: 'even', where: '!coupon' };
    const { total } = await dlq.search(filter);
    expect(await dlq.discardMatching({ filter, confirmCount: total })).toMatchObject({ discarded: total });
    expect((await dlq.causes()).items.map(({ pattern }) => pattern)).toEqual(['Odd']);
  });

  test('retryWaiting takes them too, and a bad condition changes nothing', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('orders');
    for (const n of range(3)) await queue.addFailed({ n }, new Error('Refused'));
    expect(await dlq.retryWaiting({ filter: { where: 'n>0' } })).toEqual({ queued: 2, remaining: 0 });
    const discard = dlq.discardMatching({ filter: { status: 'all', where: ['n', 'n>x'] }, confirmCount: 3 });
    await expect(discard).rejects.toMatchObject(refusal('invalid_input'));
    await expect(discard).rejects.toThrow('filter.where.1: at character 3, expected a number');
    expect(await dlq.stats()).toMatchObject({ retrying: 3 });
  });
});
