import { expect, test } from 'vitest';
import { filterSchema } from '../../src/core/dlq/filter.ts';
import { snakeValue } from '../../src/http/snake-case.ts';
import { RawJson } from '../../src/index.ts';
import { startInstallation } from './installation.ts';
import { cliIn } from './run-cli.ts';

test('every filter of the search has a flag, and reaches the API', async () => {
  const { ok, refused, hooks } = await startInstallation();
  let asked = new URLSearchParams();
  hooks.between = (request, pass) => {
    asked = new URL(request.url).searchParams;
    return pass();
  };
  const before = Date.now();
  await ok(
    'dlq list -q a&b --status all --queue orders --integration orders --vendor v --pipeline p --event-name n ' +
      '--group acme --order-key o-1 ' +
      '--event-type t --error-code timeout --reason expired --step s --cause c --replay-id r --no-running ' +
      '--where a=1 --text t --ever-in-replay r --ever-in-audit a --audit a --since 2h --to 2030-01-31 --time-field first_failed_at',
  );
  const names = Object.keys(
    snakeValue(Object.fromEntries(Object.keys(filterSchema.shape).map((name) => [name]))) as object,
  );
  expect([...asked.keys()].sort()).toEqual(names.sort());
  expect(Object.fromEntries(asked)).toMatchObject({ q: 'a&b', running: 'false', to: '2030-01-31T00:00:00.000Z' });
  const then = Date.parse(asked.get('from') ?? '') + 2 * 3_600_000;
  expect(then >= before && then <= Date.now()).toBe(true);
  expect(await refused('dlq list --since 2027-01-31T09:00')).toContain('with its zone');
});

test('show takes a search key or a job that never failed, and respects the role', async () => {
  const { ok, run, refused, reprise, orders, fail } = await startInstallation();
  const payload = '{"message_id":"m-1", "n":1.10}';
  const [id] = await fail(1, 'It broke', new RawJson(payload));
  const queued = await orders.add('waiting');
  const { token } = await reprise.tokens.create({ name: 'wall', role: 'viewer' });
  const [bytes, job, asViewer, word] = await Promise.all([
    ok('dlq show m-1 --payload'),
    ok(`dlq show ${queued.id}`),
    run(`dlq show ${id}`, '', { REPRISE_TOKEN: token }),
    refused('dlq show export'),
  ]);
  expect(bytes).toBe(payload);
  expect(job).toMatch(/Queued: waits its turn.*"waiting"/s);
  expect(asViewer.stdout).toMatch(/Pending: needs you.*may not read payloads/s);
  expect(word).toContain('No entry has the id or search key');
});

test('help loads neither the engine nor a table or prompt library', async () => {
  const hook = `import { writeSync } from 'node:fs';
    export function load(url, context, next) { writeSync(2, url + ' '); return next(url, context); }`;
  const asUrl = (source: string) => `data:text/javascript,${encodeURIComponent(source)}`;
  const register = `import { register } from 'node:module'; register("${asUrl(hook)}");`;
  const { stdout, stderr } = await cliIn().run('dlq replay --help', '', {
    NODE_OPTIONS: `--import=${asUrl(register)}`,
  });
  expect(stdout).toMatch(/--canary.*Examples:/s);
  expect(new Set(stderr.match(/(?<=node_modules\/)[^/]+/g))).toEqual(new Set(['commander']));
});

test('the status shows an unfinished replay, however many have come after it', async () => {
  const { reprise, fail, json } = await startInstallation();
  const replay = async () => {
    const { matched } = await reprise.dlq.replayMatching({ dryRun: true });
    return String((await reprise.dlq.replayMatching({ confirmCount: matched })).replayId);
  };
  await fail(1);
  const first = await replay();
  await fail(1);
  for (let later = 0; later < 50; later++) await reprise.dlq.cancelReplay(await replay());
  expect((await json('status')).replays).toMatchObject([{ id: first, status: 'running' }]);
});
