import { RepriseError } from '../../core/reprise-error.ts';
import { type PostgresClient, sendAll } from './send-all.ts';
import { plain } from './translate.ts';

const OLDEST_VERSION = 15;

const FACTS = plain(`select current_setting('server_version_num')::int / 10000 as version,
  current_setting('server_encoding') as encoding, current_database() as name, pg_backend_pid() as pid`);

/** Refuses a server or a database on which Reprise would fail later, and less clearly. Tells whether a pooler is in between. */
export async function checkServer(client: PostgresClient): Promise<{ isDirect: boolean }> {
  const [facts] = (await sendAll(client, [FACTS])).flat();
  const { version, encoding, name, pid } = facts as { version: number; encoding: string; name: string; pid: number };
  if (version < OLDEST_VERSION) {
    throw new RepriseError(
      'cannot_open',
      `Reprise needs PostgreSQL ${OLDEST_VERSION} or later, and this server is version ${version}.`,
    );
  }
  if (encoding !== 'UTF8') {
    throw new RepriseError(
      'cannot_open',
      `The database "${name}" has the encoding ${encoding}, and payloads need UTF8. ` +
        "Use one made with CREATE DATABASE ... ENCODING 'UTF8' TEMPLATE template0.",
    );
  }
  // A pooler reports a made-up process id when a client connects, so that id differs from the server's.
  return { isDirect: pid === (client as { processID?: number }).processID };
}
