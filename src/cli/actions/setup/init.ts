import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, relative } from 'node:path';
import { stringify } from 'yaml';
import { INSIDE } from '../../../library/reprise.ts';
import { openInstance } from '../../client/database-endpoint.ts';
import { CONFIG_FILE, type DatabaseFlags, locateDatabase, nameOfDatabase } from '../../client/locate-database.ts';
import { fileFailure } from '../../failure.ts';
import { report } from '../../terminal/output.ts';

const QUEUES = `queues:
  orders:
    webhook:
      # Each job of the queue is posted here.
      url: "\${ORDERS_URL:-http://127.0.0.1:7374/orders}"
      # Requests are signed when this is set: export ORDERS_SECRET="whsec_$(openssl rand -base64 32)"
      secret: "\${ORDERS_SECRET:-}"
    # The waits between attempts. After the last, a job that fails is a dead letter.
    retry: { delays: [1m, 5m, 15m, 1h] }
`;

const NEXT = `Next, with "npx" in front if Reprise is installed in a project:
  reprise serve
  reprise add orders '{"message_id":"hello-1"}'
  reprise status`;

/** `reprise init`. It overwrites nothing, so it is safe to run again. */
export async function init(flags: DatabaseFlags & { json?: boolean }): Promise<void> {
  const file = flags.config ?? CONFIG_FILE;
  const written = !existsSync(file);
  try {
    if (written) writeFileSync(file, starter(file, flags), { flag: 'wx' });
  } catch (error) {
    // A full disk leaves an incomplete file. Remove it, because the next `init` would not overwrite it.
    if ((error as NodeJS.ErrnoException).syscall === 'write') rmSync(file);
    throw fileFailure('write', file, error);
  }
  const database = await prepareDatabase(written ? { ...flags, config: file } : flags).catch((error) => {
    // The new file may name the wrong database. Remove it, because the next `init` would not overwrite it.
    if (written) rmSync(file);
    throw error;
  });
  const needsVariable = written && flags.database?.includes('://');
  await report(flags, { file, written, database }, () => [
    `${written ? `Wrote ${file}.` : `Kept ${file} as it is.`}\nThe database is ready: ${database}`,
    needsVariable && 'A URL may hold a password, so it is not in the file. Set REPRISE_DATABASE to it.',
    written && (file === CONFIG_FILE ? NEXT : `${NEXT}\nGive each of them --config ${file}`),
  ]);
}

async function prepareDatabase(flags: DatabaseFlags): Promise<string> {
  const location = locateDatabase(flags, process.env);
  const reprise = await openInstance(location, flags, process.env);
  await reprise[INSIDE].engine.runtime.queues.publish().finally(() => reprise.close());
  return nameOfDatabase(location);
}

function starter(file: string, { database, schema }: DatabaseFlags): string {
  let named = database ?? 'reprise.db';
  if (named.includes('://')) named = `\${REPRISE_DATABASE}`;
  else if (database !== undefined && !isAbsolute(database)) named = relative(dirname(file), database);
  return `# "reprise config check" says whether this file is valid.\n${stringify({ database: named, schema })}${QUEUES}`;
}
