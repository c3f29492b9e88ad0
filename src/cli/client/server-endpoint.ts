import { fetchThroughProxy } from '../../destinations/node/proxy.ts';
import { Failure, misuse } from '../failure.ts';
import type { Endpoint } from './client.ts';

/** A server at a URL, which may have a path. */
export function serverEndpoint(given: string, env: NodeJS.ProcessEnv): Endpoint {
  const url = URL.parse(given);
  // None of these messages repeats the URL or the token, as either could hold a secret.
  if (!url || !/^https?:$/.test(url.protocol) || url.search !== '')
    throw misuse('Give the server as a URL such as http://127.0.0.1:7373. For a database, use --database.');
  if (url.username !== '' || url.password !== '')
    throw misuse("The server's URL must not hold a user or a password. Put a token in REPRISE_TOKEN.");
  const token = env.REPRISE_TOKEN?.trim();
  if (!token) throw new Failure('unauthorized', 'Set REPRISE_TOKEN to an API token of this server.');
  if (!/^[ -~]+$/.test(token)) throw new Failure('unauthorized', 'REPRISE_TOKEN holds characters that no token has.');

  const base = url.origin + url.pathname.replace(/\/+$/, '');
  return {
    name: base,
    fetch: (path, init) =>
      fetchThroughProxy(
        base + path,
        {
          ...init,
          headers: { ...init.headers, authorization: `Bearer ${token}` },
          redirect: 'manual',
        },
        env,
      ),
    close: async () => {},
  };
}
