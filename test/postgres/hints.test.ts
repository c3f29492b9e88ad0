import { describe, expect, it, onTestFinished } from 'vitest';
import { postgresDriver } from '../../src/store/postgres/postgres-driver.ts';
import { openReprise, waitForJob } from '../support/live-reprise.ts';
import { query, superuserUrl } from '../support/postgres.ts';
import { startReceiver } from '../support/receiver.ts';
import { waitFor } from '../support/wait-for.ts';
import { proxiedSchema } from './proxied.ts';

function listenOn(url: string, schema: string) {
  const driver = postgresDriver(url, schema);
  onTestFinished(() => driver.close());
  const heard: string[] = [];
  driver.hints?.listen((queue) => heard.push(queue));
  return heard;
}

describe.skipIf(!superuserUrl)('The listening connection', () => {
  it('comes back after it is cut, and after it goes silent', async () => {
    const { schema, direct, proxied, proxy } = await proxiedSchema();
    const heard = listenOn(proxied, schema);
    const sender = postgresDriver(direct, schema);
    onTestFinished(() => sender.close());
    const hear = (queue: string) =>
      waitFor(() => {
        sender.hints?.send(queue);
        expect(heard).toContain(queue);
      });

    await hear('at first');
    proxy.cut();
    await hear('after the cut');
    proxy.silence();
    await hear('after the silence');
  });

  it('is not needed for work to be found', async () => {
    const { schema, direct, proxied } = await proxiedSchema();
    const worker = await openReprise(proxied);
    worker.queue('mail').work(() => {});
    const listener = `from pg_stat_activity where application_name = $1 and query like 'listen %'`;
    await waitFor(async () => expect(await query(direct, `select pid ${listener}`, [schema])).toHaveLength(1));
    await query(direct, `select pg_terminate_backend(pid) ${listener}`, [schema]);

    // A delayed job sends no hint.
    const producer = await openReprise(direct);
    const { id } = await producer.queue('mail').add(1, { delay: '100ms' });
    await waitForJob(producer, id, { status: 'succeeded' });
  });

  it('waits longer after each failure to connect', async () => {
    const { server, port } = await startReceiver();
    const tries: number[] = [];
    server.on('connection', (socket) => {
      tries.push(performance.now());
      socket.destroy();
    });
    listenOn(`postgres://nobody@127.0.0.1:${port}/none`, 'reprise');
    await waitFor(() => expect(tries.length).toBeGreaterThanOrEqual(4));
    expect(tries[3] - tries[2]).toBeGreaterThan(350);
  });
});
