import { expect, test } from 'vitest';
import { startReceiver, WEBHOOK_SECRET } from '../../support/receiver.ts';
import { databaseBytes, folderWithConfig, startServe } from '../../support/server-process.ts';
import { waitFor } from '../../support/wait-for.ts';
import { webhookQueue } from './webhook-queue.ts';

test('secrets that a receiver echoes reach neither the database, the logs nor the API', async () => {
  const secrets = {
    password: 'password-in-url',
    basic: btoa('shop:password-in-url'),
    path: 'a-long-credential-in-the-path',
    query: 'value-in-query',
    header: 'value-in-header',
    variable: 'short-in-path',
    signing: WEBHOOK_SECRET.slice('whsec_'.length),
    admin: 'the-admin-token',
  };
  const { port } = await startReceiver((response, { path, headers }) =>
    response
      .writeHead(302, { location: `/login?next=${encodeURIComponent(path)}&who=${headers['x-api-key']}` })
      .end(`Echo: ${JSON.stringify({ path, headers, known: Object.values(secrets) })}`),
  );
  const folder = folderWithConfig(`
    logLevel: debug
    queues:
      orders:
        retry: { delays: [1ms] }
        webhook:
          url: "http://shop:${secrets.password}@127.0.0.1:${port}/${secrets.path}/\${PART}?code=${secrets.query}"
          secret: ${WEBHOOK_SECRET}
          headers: { X-Api-Key: ${secrets.header} }`);
  const server = await startServe(folder, { PART: secrets.variable, REPRISE_ADMIN_TOKEN: secrets.admin });
  const { id } = (await server.post('/v1/queues/orders/jobs', {})).json;
  await waitFor(() => expect(server.output.stderr).toContain('job is pending'));

  const paths = [`dlq/${id}`, `jobs/${id}`, 'dlq', 'queues'];
  const replies = await Promise.all(paths.map(async (path) => (await server.get(`/v1/admin/${path}`)).text));
  await server.stop('SIGKILL');
  const places = { api: replies.join(), database: databaseBytes(folder), logs: Object.values(server.output).join() };
  for (const [place, text] of Object.entries(places)) {
    expect(text, place).toContain('a redirect to /login');
    expect(Object.values(secrets).filter((secret) => text.includes(secret))).toEqual([]);
  }
  expect(places.database).toContain('Echo: ');
});

test('a value that only may be secret is masked in what its receiver says, and nowhere else', async () => {
  const ordinary = {
    query: 'production',
    header: 'eu-west-1',
    path: 'order-confirmation-emails',
    key: 'invoices',
    site: 'Orders-EU-2027-Production',
  };
  const credentials = {
    named: 'production-and-more',
    bearer: 'opensesame',
    generated: 'x7Kq2Lm9Zp4Rt8Vw1Yb6Nc3Hd',
    base64url: 'Tq8nVx2-LkP0aZr7_mW4cYh9sJe-1BuD',
  };
  const all = { ...ordinary, ...credentials };
  const receiver = await startReceiver((response) => response.writeHead(500).end(Object.values(all).join()));
  const { reprise, deliver } = await webhookQueue({
    url: `${receiver.url}/${all.path}/${all.site}/${all.base64url}?env=${all.query}&api_key=${all.named}&code=${all.generated}`,
    headers: { 'X-Region': all.header, 'X-Routing-Key': all.key, Authorization: `Bearer ${all.bearer}` },
  });
  reprise.queue('other').work(() => all);
  const { id } = await reprise.queue('other').add({});

  expect((await deliver()).history[0]?.response?.body).toBe(Array(9).fill('[redacted]').join());
  expect((await reprise.job(id))?.result).toEqual({
    ...ordinary,
    named: '[redacted]',
    bearer: '[redacted]',
    generated: '[redacted]',
    base64url: '[redacted]',
  });
});

test('an ordinary variable of reprise.yaml is masked only for those that are given it', async () => {
  const env = { ENV: 'production', PLACE: 'warehouse', DB_PASSWORD: 'by-its-name', PLAIN: 'by-its-option' };
  const words = Object.values(env).join(' ');
  const { url } = await startReceiver((response) => response.end(words));
  const folder = folderWithConfig(`
    queues:
      given: { webhook: &shared { url: "${url}/\${ENV}" } }
      alias: { webhook: *shared }
      other: { webhook: { url: "${url}" }, vendor: "\${ENV}" }
      flow:
        steps:
          - name: production
            command: [/bin/cat]
            env: { A: "\${PLACE}", B: "\${DB_PASSWORD}", API_TOKEN: "v2:\${PLAIN}" }
      missing: { steps: [{ name: run, command: ["/\${PLACE}/run"] }] }`);
  const server = await startServe(folder, env);
  const attemptIn = async (queue: string) => {
    const { id } = (await server.post(`/v1/queues/${queue}/jobs`, { words })).json;
    return waitFor(async () => {
      const { history } = (await server.get(`/v1/admin/jobs/${id}`)).json;
      expect(history).toHaveLength(1);
      return history[0];
    });
  };

  for (const queue of ['given', 'alias'])
    expect((await attemptIn(queue)).response.body).toBe('[redacted] warehouse [redacted] [redacted]');
  expect((await attemptIn('other')).response.body).toBe('production warehouse [redacted] [redacted]');
  expect(await attemptIn('flow')).toMatchObject({
    steps: [{ name: 'production' }],
    logs: [{ message: '[production] {"words":"production [redacted] [redacted] [redacted]"}' }],
  });
  expect((await attemptIn('missing')).error).toContain('Cannot start /[redacted]/run');
});

test("a variable that gives the path of a vendor's relay is masked in what the relay says", async () => {
  const { url } = await startReceiver((response, { path }) => response.writeHead(500).end(`No route to ${url}${path}`));
  const folder = folderWithConfig(`
    queues:
      whole: { ga4: { measurementId: G-ABC123, apiSecret: the-api-secret, baseUrl: "\${RELAY}" } }
      part: { ga4: { measurementId: G-ABC123, apiSecret: the-api-secret, baseUrl: "${url}/\${PART}" } }`);
  const server = await startServe(folder, { RELAY: `${url}/opens-the-relay`, PART: 'also-opens-the-relay' });
  for (const queue of ['whole', 'part']) {
    const { id } = (await server.post(`/v1/queues/${queue}/jobs`, { type: 'track', event: 'Paid', userId: 'u' })).json;
    const read = async () => (await server.get(`/v1/admin/jobs/${id}`)).text;
    await waitFor(async () => expect(await read()).toContain('No route to'));
    expect(await read()).not.toContain('opens-the-relay');
  }
});
