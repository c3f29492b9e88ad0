import { expect, test } from 'vitest';
import { RawJson } from '../../src/index.ts';
import { numbers } from '../support/live-reprise.ts';
import { startApi } from '../support/start-api.ts';

test("a payload's field is given as its exact text, within bounds, and a bad path is refused", async () => {
  const { orders, get } = await startApi();
  const payloads = [new RawJson('{"a":[9007199254740993, 1.10]}'), { a: numbers(50) }, { a: ['x'.repeat(5000)] }, 7];
  const ids = (await orders.addMany(payloads)).map(({ id }) => id);
  const read = (path: string) => get(`/v1/admin/payload-values?ids=${ids},job_999999&path=${path}`);
  const { items } = (await read('a.*')).json;
  expect(Object.fromEntries(items.map(({ id, values }) => [id, values]))).toEqual({
    [ids[0]]: ['9007199254740993', '1.10'],
    [ids[1]]: numbers(10).map(String),
    [ids[2]]: [`"${'x'.repeat(198)}…`],
    [ids[3]]: [],
  });
  expect(await read('a..b')).toMatchObject({ status: 400, text: expect.stringContaining('character 3') });
});
