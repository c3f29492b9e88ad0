import { writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { inject } from 'vitest';
import { createAuthority } from './certificates.ts';
import { findFreePort } from './postgres-cluster.ts';
import { runProgram } from './server-process.ts';
import { waitFor } from './wait-for.ts';

/** The path of nginx, or null where there is none. */
export const nginx = inject('nginx');

/** Runs nginx on loopback until the test ends. It ends TLS, and handles requests as the `location` block says. */
export async function startTlsProxy(location: string) {
  const { folder, ca, issue } = createAuthority();
  issue('proxy');
  const port = await findFreePort();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`);
  const config = `
    daemon off;
    master_process off;
    pid nginx.pid;
    events {}
    http {
      access_log off;
      ${temporary.join(' ')}
      server {
        listen 127.0.0.1:${port} ssl;
        ssl_certificate proxy.pem;
        ssl_certificate_key proxy.key;
        ${location}
      }
    }`;
  writeFileSync(join(folder, 'nginx.conf'), config);
  const { output } = runProgram([nginx as string, '-e', 'stderr', '-p', folder, '-c', 'nginx.conf'], folder);
  const url = `https://127.0.0.1:${port}`;
  await waitFor(
    () =>
      new Promise((resolve, reject) => {
        get(url, { ca, agent: false }, (reply) => resolve(reply.resume())).on('error', ({ message }) =>
          reject(new Error(`${message}\n${output.stderr}`)),
        );
      }),
  );
  return url;
}
