import { expect, test } from 'vitest';
import { startReceiver, WEBHOOK_SECRET } from '../support/receiver.ts';
import { databaseBytes, folderWithConfig, startServe } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';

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
