import { expect, test } from 'vitest';
import { RawJson } from '../../src/index.ts';
import { startInstallation } from './installation.ts';

const PAYLOAD = '{"orderId": 9007199254740993, "total": 1.50, "note": "}\\"{"}';

test('a patch is previewed and applied with its exact numbers and keys, and viewers do not see it', async () => {
  const { ok, run, refused, fail, orders, payloads, reprise, url, json } = await startInstallation();
  await fail(1, 'Refused', new RawJson(PAYLOAD));
  await fail(1, 'Refused', { other: 1 });
  orders.work(() => {});
  const add = '{"op":"add","path":"/user_id","value":{"a_b":18446744073709551615,"cD":"private"}}';
  const replay = ['dlq', 'replay', '--all', '--patch', `[{"op":"test","path":"/total","value":1.5},${add}]`];
  const after = PAYLOAD.replace(/}$/, ', "user_id": {"a_b":18446744073709551615,"cD":"private"}}');

  const [preview, asJson, bad] = await Promise.all([
    ok([...replay, '--dry-run']),
    ok([...replay, '--dry-run', '--json']),
    refused('dlq replay --all --yes --patch [{"op":"add","path":"total"}]'),
  ]);
  expect(preview).toMatch(/After +\{"orderId":9007199254740993.*Rejected +Operation 0/s);
  expect(asJson).toContain(`"before":${PAYLOAD},"after":${after}`);
  expect(bad).toContain('patch.0.path: must be a JSON Pointer');
  expect(await run([...replay, '--yes', '--watch'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/1 resolved, 1 rejected.*there is nothing at "\/total"/s),
  });
  expect(await payloads()).toEqual([after, '{"other":1}']);

  const [operator, viewer] = await Promise.all(
    ['operator', 'viewer'].map(async (role) => ({
      authorization: `Bearer ${(await json(`tokens create ${role} --role ${role}`)).token}`,
      'content-type': 'application/json',
    })),
  );
  for (const body of ['{"patch":{"a":private}}', '{"patch":"private","dry_run":true}']) {
    const reply = await fetch(`${url}/v1/admin/dlq/replay-matching`, { method: 'POST', headers: operator, body });
    expect(reply.status).toBe(400);
  }
  expect((await reprise.dlq.replays()).items[0].patchText).toContain('private');
  for (const path of ['replays', 'audit']) {
    const seen = await (await fetch(`${url}/v1/admin/${path}`, { headers: viewer })).text();
    expect(seen).toContain('replay_');
    expect(seen).not.toContain('private');
  }
});

test('an export that a tool has changed, rounded and reformatted stores only the change', async () => {
  const { ok, json, refused, fail, payloads, counts } = await startInstallation();
  await fail(2, 'Refused', new RawJson(PAYLOAD));
  await fail(1, 'Refused', new RawJson('{\n  "total": 1\n}'));
  const entries = (await ok('dlq export'))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  for (const index of [0, 2]) entries[index].payload.total = 150;
  const pretty = entries.map((entry) => JSON.stringify(entry, null, 2)).join('\n');

  expect(
    await Promise.all(
      [`${pretty}\n{"id":`, `${pretty}\n{"id":"job_9"}`, '"id","queue"', ''].map((file) =>
        refused('dlq edit --file -', file),
      ),
    ),
  ).toEqual(
    ['does not end', 'payload: is required', 'not CSV', 'There is nothing'].map((text) =>
      expect.stringContaining(text),
    ),
  );
  const saved = `\ufeff${pretty.replaceAll('\n', '\r\n')}`;
  expect(await json('dlq edit --file -', saved)).toEqual({ edited: 2, unchanged: 1, rejected: [] });
  expect(await json('dlq edit --file -', JSON.stringify(entries))).toEqual({ edited: 0, unchanged: 3, rejected: [] });
  expect(await payloads()).toEqual([PAYLOAD.replace('1.50', '150'), PAYLOAD, '{\n  "total": 150\n}']);
  expect(await counts()).toMatchObject({ pending: 3 });
});
