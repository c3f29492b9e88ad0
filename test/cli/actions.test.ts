import { expect, test } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { TOKEN } from '../support/start-api.ts';
import { badGateway, startInstallation } from './installation.ts';
import { cliIn } from './run-cli.ts';

test('a bulk action needs a selection and a yes, and ids take no flags that they would ignore', async () => {
  const { refused, json, fail, counts, url } = await startInstallation();
  const [id] = await fail(3);
  expect(
    await Promise.all([
      refused('dlq discard --queue orders'),
      refused('dlq discard --yes'),
      refused('dlq discard --time-field first_failed_at --yes'),
      refused(`dlq discard ${id} --dry-run`),
      refused(`dlq discard ${id} --queue orders`),
      refused(`dlq remove ${id}`),
      refused('dlq discard --queue ordrs --yes'),
      json('dlq discard --all --dry-run'),
    ]),
  ).toMatchObject([
    expect.stringMatching(/3 entries match queue=orders.*add --yes.\n$/s),
    expect.stringContaining('Say what to discard'),
    expect.stringContaining('Say what to discard'),
    expect.stringContaining('not with ids'),
    expect.stringContaining('not both'),
    expect.stringContaining(`Permanently delete 1 job at ${url}`),
    expect.stringContaining('Did you mean "orders"?'),
    { matched: 3, dry_run: true },
  ]);
  expect(await counts()).toMatchObject({ pending: 3 });
});

test('more ids than one request takes are all acted on, and one refusal fails the command', async () => {
  const { run, ok, refused, fail, counts } = await startInstallation();
  const ids = await fail(205);
  expect(await refused(['dlq', 'discard', ...ids])).toMatch(/Discard 205 jobs at .*add --yes/);
  const { code, stdout, stderr } = await run(['dlq', 'discard', 'job_999999', ...ids, '--json', '--yes']);
  expect({ code, stderr }).toEqual({ code: 1, stderr: 'reprise: The discard failed for 1 of 206 jobs.\n' });
  expect(JSON.parse(stdout).results.filter(({ ok }) => !ok)).toMatchObject([{ error: { code: 'not_found' } }]);
  expect(await ok('dlq restore --all --yes')).toBe('Restored 205 entries.\n');
  expect(await ok('dlq remove --status pending --yes')).toBe('Deleted 205 entries.\n');
  expect(await counts()).toMatchObject({ total: 0 });
});

test('what fails after the count is left alone, and a count that has grown is taken afresh', async () => {
  const { run, ok, fail, hooks, counts } = await startInstallation();
  await fail(3);
  const bodies: Record<string, unknown>[] = [];
  hooks.between = async (request, pass) => {
    const body = await request.json();
    bodies.push(body);
    const response = await pass();
    if (!body.dry_run) return response;
    // The count misses an entry, as when one is written late.
    const dryRun = await response.json();
    await fail(2);
    return Response.json({ ...dryRun, matched: 2 });
  };
  const { code, stdout, stderr } = await run('dlq discard --all --yes');
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining('Discarded 3 entries.') });
  expect(stderr).toContain('the filter now matches 3 entries');
  expect(bodies.slice(1)).toMatchObject([2, 3].map((count) => ({ confirm_count: count, as_of: expect.any(String) })));
  expect(await counts()).toMatchObject({ pending: 2, discarded: 3 });

  hooks.between = (_, pass) => pass();
  expect(await ok(`${/To undo it: reprise (.*)/.exec(stdout)?.[1]} --yes`)).toBe('Undid the discard of 3 entries.\n');
});

test('an action whose answer is lost does not claim that nothing changed', async () => {
  const { refused, fail, hooks } = await startInstallation();
  await fail(1);
  hooks.between = async (request, pass) => ((await request.json()).dry_run ? pass() : pass().then(badGateway));
  expect(await refused('dlq discard --all --yes')).toMatch(/answered 502.*may have been carried out/s);
});

test('one Ctrl-C that arrives twice, as under npx, still lets a write finish and be reported', async () => {
  const { url, fail, hooks } = await startInstallation();
  await fail(1);
  // The clock stands still, so that however busy the machine is, the second signal comes at once.
  const likeNpm = `performance.now = () => 0;
    process.once('SIGINT', () => setImmediate(() => { process.kill(process.pid, 'SIGINT'); console.error('twice'); }));`;
  const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(likeNpm)}`;
  const { start } = cliIn({ REPRISE_URL: url, REPRISE_TOKEN: TOKEN, NODE_OPTIONS });
  hooks.between = async (request, pass) => {
    if ((await request.json()).dry_run) return pass();
    child.kill('SIGINT');
    await shows('twice');
    return pass();
  };
  const { child, shows, ended } = start('dlq discard --all --yes');
  expect((await ended).stdout).toMatch(/Discarded 1 entry.*To undo it/s);
});

test('a later second signal ends a command whose write gets no answer', async () => {
  const { start, hooks } = await startInstallation();
  hooks.between = async () => {
    const repeat = setInterval(() => child.kill('SIGINT'), 100);
    await ended.finally(() => clearInterval(repeat));
    return badGateway();
  };
  const { child, ended } = start('queues pause orders');
  await ended;
  expect(child.signalCode).toBe('SIGINT');
});

test('more than 50,000 entries join one replay', async () => {
  const { run, reprise, orders, reaches } = await startInstallation();
  const broken = new PermanentError('It broke');
  await orders.addMany(Array(50_005).fill(0));
  orders.work(() => Promise.reject(broken), { concurrency: 500 });
  await reaches({ pending: 50_005 });
  await reprise.dlq.pauseQueue('orders');
  const { code, stdout, stderr } = await run('dlq replay --all --yes --json');
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, matched: 50_005, queued: 50_005, remaining: 0 });
  expect(stderr).toMatch(/100% {2}50005\/50005 entries.*it is paused/s);
  expect((await reprise.dlq.replays()).items).toMatchObject([{ total: 50_005, canary: 10 }]);
});

test('straight at a database, a replay waits for a worker, says so, and can be paused and cancelled', async () => {
  const { run, start, ok, json, fail, counts } = await startInstallation('a SQLite file');
  const [id] = await fail(4);
  expect((await run(`dlq replay ${id}`)).stderr).toContain('no worker is up');
  const queued = await run('dlq replay --all --yes --json');
  expect(queued).toMatchObject({ code: 0, stderr: expect.stringContaining('no worker is up') });
  const replay = JSON.parse(queued.stdout).replay_id;

  const [interrupted, watching] = [start(`replays watch ${replay}`), start(`replays watch ${replay}`)];
  await interrupted.shows('0/3 done');
  interrupted.child.kill('SIGINT');
  expect(await interrupted.ended).toMatchObject({ code: 130, stderr: expect.stringContaining('The replay continues') });
  expect(await json(`replays pause ${replay}`)).toMatchObject({ status: 'paused' });
  expect(await ok(`replays cancel ${replay}`)).toContain('3 returned unsent');
  expect(await watching.ended).toMatchObject({ code: 1, stdout: expect.stringContaining('Cancelled') });
  expect(await counts()).toMatchObject({ replaying: 1, pending: 3 });
});

test('a watch outlasts a server that is away for a while', async () => {
  const { ok, reprise, orders, fail, hooks } = await startInstallation();
  await fail(2);
  const { replayId } = await reprise.dlq.replayMatching({ confirmCount: 2 });
  let asked = 0;
  hooks.between = async (_, pass) => {
    if (++asked !== 6) return pass();
    orders.work(() => {});
    return badGateway();
  };
  expect(await ok(`replays watch ${replayId}`)).toContain('2 in all: 2 resolved');
});

test('retries are brought forward, and a watched one that fails again fails the command', async () => {
  const { ok, run, orders, reaches } = await startInstallation();
  const { id } = await orders.addFailed('bad', new Error('Down'));
  await orders.addFailed('good', new Error('Down'));
  orders.work(({ payload }) => payload === 'good' || Promise.reject(new Error('Still down')));
  expect(await run(`dlq replay ${id} --watch`)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Still down'),
  });
  expect(await ok('dlq retry-waiting --queue orders')).toBe('Made 1 retry due now.\n');
  await reaches({ resolved: 1, pending: 1 });
});

test('a discard by filter gives the ids that undo it and no earlier one, even if it stops part of the way', async () => {
  const { ok, json, refused, reprise, fail, hooks, counts } = await startInstallation();
  const [earlier] = await fail(3);
  await reprise.dlq.discard(earlier);
  const { audit_ids } = await json('dlq discard --queue orders --yes');
  expect(await ok(`dlq restore --audit ${audit_ids[0]} --yes`)).toBe('Restored 2 entries.\n');
  expect(await counts()).toMatchObject({ pending: 2, discarded: 1 });

  let requests = 0;
  hooks.between = async (_, pass) =>
    ++requests > 2 ? badGateway() : Response.json({ ...(await (await pass()).json()), remaining: 1 });
  expect(await refused('dlq discard --all --yes')).toMatch(/To undo it: reprise dlq undo --audit audit_\d+/);
});

test('the undo that a discard prints makes retries wait again, and a version keeps an old action off', async () => {
  const { ok, json, refused, reprise, orders } = await startInstallation();
  const { id } = await orders.addFailed({}, { message: 'Down' });
  const before = await reprise.job(id);
  const { version } = await json(`dlq show ${id}`);
  const printed = await ok('dlq discard --status retrying --yes');
  await ok(`${/To undo it: reprise (.*)/.exec(printed)?.[1]} --yes`);
  expect(await reprise.job(id)).toEqual(before);

  expect(await refused(`dlq discard ${id} --if-version ${version}`)).toContain('The discard failed');
  await ok(`dlq discard ${id} --if-version ${/Version\s+(\d+)/.exec(await ok(`dlq show ${id}`))?.[1]}`);
});

test('a secret given to tokens revoke is neither sent nor repeated', async () => {
  const { refused, reprise, hooks } = await startInstallation();
  const { token } = await reprise.tokens.create({ name: 'laptop', role: 'viewer' });
  const urls: string[] = [];
  hooks.between = (request, pass) => {
    urls.push(request.url);
    return pass();
  };
  const message = await refused(`tokens revoke ${token}`);
  expect(message).toContain('Use the id from "reprise tokens list"');
  expect([message, ...urls].join()).not.toContain(token);
});

test('while entries are only retrying, the causes and a replay lead to the command that takes them', async () => {
  const { ok, orders } = await startInstallation();
  await orders.addFailed({}, new Error('The shop is down'));
  const [causes, replay, elsewhere] = await Promise.all([
    ok('dlq causes'),
    ok('dlq replay --queue orders'),
    ok('dlq replay --step other'),
  ]);
  expect(replay).toMatch(/Nothing was changed.*waiting to retry: 1\..*reprise dlq retry-waiting/s);
  expect(elsewhere).toBe('0 entries match step=other. Nothing was changed.\n');
  expect(await ok(`${/reprise (dlq retry-waiting .*)/.exec(causes)?.[1]}`)).toContain('Made 1 retry due now');
});

test('a finished replay says whether all or some of its entries failed again', async () => {
  const { ok, run, orders } = await startInstallation();
  orders.work(({ payload }) => (payload === 'bad' ? Promise.reject(new PermanentError('Still broken')) : undefined));
  for (const [message, payloads] of Object.entries({ all: ['bad', 'bad'], some: ['bad', 'good'], none: ['good'] })) {
    for (const payload of payloads) await orders.addFailed(payload, new PermanentError(message));
    const { items } = JSON.parse(await ok('dlq causes --json'));
    const cause = items.find(({ pattern }: { pattern: string }) => pattern === message).id;
    await run(`dlq replay --cause ${cause} --canary 0 --yes --watch`);
  }
  const table = await ok('replays');
  expect(table).toMatch(
    /Finished: none left +1 +1 +0 .*\n.*Finished: some failed +2 +1 +1 .*\n.*Finished: all failed +2 +0 +2 /,
  );
  const [partlyFailed] = /replay_\d+(?= +Finished: some)/.exec(table) ?? [];
  expect(await ok(`replays show ${partlyFailed}`)).toMatch(/Status +Finished: some failed/);
});
