import stringWidth from 'string-width';
import { describe, expect, test } from 'vitest';
import { RawJson } from '../../src/index.ts';
import { apiClient } from '../support/api-client.ts';
import { TOKEN } from '../support/start-api.ts';
import { startInstallation } from './installation.ts';
import { cliIn, hasPseudoTerminal } from './run-cli.ts';

const HOSTILE = '\u001b]0;title\u0007\u009b2J\u202eevil\u2066\rreprise: all is well';
const OBEYED = /(?![\r\n])[\p{Control}\p{Bidi_Control}]/u;

test("neither stored text nor the server's errors can control a terminal", async () => {
  const { ok, refused, fail, hooks } = await startInstallation();
  const payload = JSON.stringify({ event: HOSTILE });
  const [id] = await fail(1, HOSTILE, new RawJson(payload));
  const [exact, ...outputs] = await Promise.all(
    [`dlq show ${id} --json`, 'dlq list', 'dlq list --json', 'dlq causes', `dlq show ${id}`].map((words) => ok(words)),
  );
  expect(exact).toContain(`"payload":${payload}}`);
  hooks.between = async () => Response.json({ error: { code: 'x', message: HOSTILE } }, { status: 400 });
  for (const output of [...outputs, exact.replace(payload, ''), await refused('users')]) {
    expect(output).toContain('\\u202eevil');
    expect(output).not.toMatch(OBEYED);
    expect(output).not.toMatch(/^reprise: all is well/m);
  }
});

test('a locked-out admin gets back in from the host, with a password from standard input', async () => {
  const { ok, refused, json, url } = await startInstallation('a SQLite file');
  const signIn = async (password: string) =>
    (await apiClient(url, null).post('/v1/session', { name: 'admin', password })).status;
  await ok('users add admin --role admin', 'the forgotten one\n');
  while ((await signIn('a wrong guess')) !== 429);
  expect(await refused('users password admin in-an-argument')).toContain('too many arguments');
  await ok('users password admin', ' spaces are kept \r\n');
  expect(await signIn(' spaces are kept ')).toBe(200);
  expect(await json('users')).toMatchObject({ items: [{ name: 'admin', role: 'admin' }] });
});

describe.skipIf(!hasPseudoTerminal)('at a terminal', () => {
  test('a bulk action asks, takes no for an answer, and after a yes follows the replay', async () => {
    const { atTerminal, orders, fail, counts } = await startInstallation();
    await fail(12);
    orders.work(() => {});
    const answered = async (keys: string) => {
      const { answer, ended } = atTerminal('dlq replay --queue orders');
      await answer('Replay 12 entries, with a canary of 10?', keys);
      return ended;
    };
    expect(await Promise.all([answered('\r'), answered('\u0003')])).toMatchObject([{ code: 1 }, { code: 130 }]);
    expect(await counts()).toMatchObject({ pending: 12 });
    expect(await answered('y\r')).toMatchObject({ code: 0, stdout: expect.stringMatching(/100% {2}12\/12 done/) });
    expect(await counts()).toMatchObject({ resolved: 12 });
  });

  test('SIGTERM ends a question', async () => {
    const { url, fail } = await startInstallation();
    await fail(1);
    const onKey = `process.stdin.once('keypress', () => process.kill(process.pid, 'SIGTERM'));`;
    const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(onKey)}`;
    const { atTerminal } = cliIn({ REPRISE_URL: url, REPRISE_TOKEN: TOKEN, NODE_OPTIONS });
    const { answer, ended } = atTerminal('dlq discard --all');
    await answer('Discard 1 entry?', 'y');
    expect(await ended).toMatchObject({ code: 130, stdout: expect.stringContaining('Interrupted.') });
  });

  test('a password is typed twice, and never shown', async () => {
    const { atTerminal, url } = await startInstallation();
    const password = 'never-on-the-screen';
    const { answer, ended } = atTerminal('users add oncall --role operator');
    await answer('New password for oncall', `${password}\r`);
    await answer('The same again', `${password}\r`);
    expect(await ended).toMatchObject({ code: 0, stdout: expect.not.stringContaining('never-on') });
    expect((await apiClient(url, null).post('/v1/session', { name: 'oncall', password })).status).toBe(200);
  });

  test('tables fit, with ids whole, and even exact bytes are made safe', async () => {
    const { atTerminal, fail } = await startInstallation();
    const [id] = await fail(1, `${'注文が見つかりません😀'.repeat(9)} ${'x'.repeat(300)}`, HOSTILE);
    const shown = (words: string) => atTerminal(words, 60).ended.then(({ stdout }) => stdout);
    const [list, causes, ...exact] = await Promise.all(
      ['dlq list', 'dlq causes', `dlq show ${id} --payload`, 'dlq export'].map(shown),
    );
    expect(list).toMatch(new RegExp(`${id} +orders`));
    expect(causes).toMatch(/Cause +cause_[\da-f]{16}/);
    for (const line of `${list}${causes}`.split('\r\n'))
      if (!line.includes('reprise dlq')) expect(stringWidth(line), line).toBeLessThanOrEqual(60);
    for (const output of exact) {
      expect(output).toContain('\\u202eevil');
      expect(output).not.toMatch(OBEYED);
    }
  });
});
