import { createPrivateKey } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { TlsOptions } from '../../../src/index.ts';
import { readSettings } from '../../../src/server/settings.ts';
import { createAuthority } from '../../support/certificates.ts';
import { numbers } from '../../support/live-reprise.ts';
import { closedPort, startReceiver, startTlsReceiver } from '../../support/receiver.ts';
import { folderWithConfig } from '../../support/server-process.ts';
import { webhookQueue } from './webhook-queue.ts';

const encrypted = (key: string, passphrase: string) =>
  String(createPrivateKey(key).export({ type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase }));

test('a webhook presents its client certificate and trusts its own authority, from text or from files', async () => {
  const folder = folderWithConfig(`
    queues:
      orders:
        webhook:
          url: "\${URL}"
          tls: { caFile: ca.pem, certFile: "\${NAME}.pem", keyFile: ./client.key }`);
  const { ca, issue } = createAuthority(folder);
  const { cert, key } = issue('client');
  const { url } = await startTlsReceiver({ ...issue('server'), ca, requestCert: true });
  const { queues } = readSettings({ config: join(folder, 'reprise.yaml') }, { URL: url, NAME: 'client' });
  const bundle = `# Ours\n${issue('other').cert}${cert.replace(/^/gm, '# ')}\n\uFEFF${ca}`.replaceAll('\n', '\r\n');
  const asText = { ca: bundle, cert, key: encrypted(key, 'open sesame'), passphrase: 'open sesame' };
  for (const tls of [queues.get('orders')?.webhook?.tls, asText]) {
    const { deliver } = await webhookQueue({ url, tls });
    expect(await deliver()).toMatchObject({ status: 'succeeded' });
  }
});

test('each fault of a connection is named in plain words, and opens the breaker', async () => {
  const { ca, issue } = createAuthority();
  const server = issue('server');
  const stranger = createAuthority().issue('stranger');
  const urlOf = async (options: object) => (await startTlsReceiver({ ...server, ...options })).url;
  const demanding = await urlOf({ ca, requestCert: true });
  const notHttp = await startReceiver((response) => response.socket?.end('220 mail server ready\r\n'));
  const faults: [url: string, tls: TlsOptions | undefined, words: RegExp][] = [
    [demanding, undefined, /authority that is not trusted here .*tls\.caFile/],
    [demanding, { ca }, /requires? a client certificate.*tls\.certFile/],
    [await urlOf({ ca, requestCert: true, maxVersion: 'TLSv1.2' }), { ca }, /require a client certificate/],
    [demanding, { ca, ...stranger }, /not accept the (one|client certificate)/],
    [await urlOf(issue('expired', { days: 0 })), { ca }, /its TLS certificate has expired/],
    [await urlOf(issue('other', { hosts: 'DNS:other.test' })), { ca }, /is for another host name/],
    [notHttp.url.replace('http', 'https'), undefined, /does not speak TLS on that port.* \([a-z ]+\)$/],
    [notHttp.url, undefined, /its answer is not HTTP/],
    [`http://127.0.0.1:${await closedPort()}`, undefined, /the connection was refused/],
  ];
  for (const [url, tls, words] of faults) {
    const { reprise, deliver } = await webhookQueue({ url, tls });
    for (const _ of numbers(10))
      expect(await deliver()).toMatchObject({ status: 'retrying', error: expect.stringMatching(words) });
    expect((await reprise.dlq.queue('orders')).breaker?.openedAt, String(words)).toBeInstanceOf(Date);
  }
});

test('certificates that cannot be used are refused when the queue is declared', async () => {
  const { ca, issue, folder } = createAuthority();
  const { cert, key } = issue('client');
  const { reprise } = await webhookQueue({ url: 'https://127.0.0.1' });
  const refusals: [TlsOptions, string][] = [
    [{ caFile: join(folder, 'none.pem') }, 'caFile: there is no file'],
    [{ caFile: join(folder, 'ca.key') }, 'ca is not a certificate'],
    [{ ca: ca + cert.slice(0, 200) }, 'certificate 2 in ca is damaged'],
    [{ ca: ca + ca + cert.replace(/^/gm, '  ') }, 'certificate 3 in ca is damaged'],
    [{ cert: cert + ca.slice(0, 200), key }, 'certificate 2 in cert is damaged'],
    [{ ca: 'ca.pem' }, 'use caFile'],
    [{ cert, keyFile: key }, 'not PEM text'],
    [{ ca, caFile: 'ca.pem' }, 'either ca or caFile'],
    [{ cert }, 'needs both'],
    [{ cert, key: cert }, 'key is not a private key'],
    [{ cert, key: issue('other').key }, 'does not belong to the certificate'],
    [{ cert, key: encrypted(key, 'open sesame') }, 'passphrase'],
  ];
  for (const [tls, words] of refusals)
    expect(() => reprise.queue('other', { webhook: { url: 'https://127.0.0.1', tls } })).toThrow(words);
  expect(() => reprise.queue('other', { webhook: { url: 'http://127.0.0.1', tls: { ca } } })).toThrow('https://');
});
