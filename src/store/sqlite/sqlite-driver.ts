import { resolve } from 'node:path';
import { RepriseError } from '../../core/reprise-error.ts';
import { Conflict, type Driver, mayBeSlow } from '../driver.ts';
import type { SqliteHandle } from '../handles.ts';
import { inCallersTransaction, requireSameLibrary } from './callers-transaction.ts';
import { Connection } from './connection.ts';
import { type Channel, DatabaseThread } from './database-thread.ts';
import { isDiskFull } from './is-disk-full.ts';
import { IN_MEMORY, openDatabase } from './open-database.ts';
import { CONFLICT, OVERWRITE, packStatement, RECLAIM, type SqliteFault, unpackRows } from './protocol.ts';
import { isRewriting, whileMarked } from './rewrite-mark.ts';
import { sqliteDialect } from './sqlite-dialect.ts';
import { findThreadProgram } from './thread-program.ts';

/**
 * If the writer thread is busy for more than this fraction of the time, only one step of reclaiming space runs in each
 * round of upkeep.
 */
const HIGH_LOAD = 0.4;

/** A driver for a SQLite file, for `:memory:`, or for the file that an application has open. */
export function sqliteDriver(database: string | SqliteHandle, now: () => number = Date.now): Driver {
  const shared = typeof database !== 'string';
  if (shared && database.memory) {
    throw new RepriseError('cannot_open', 'Reprise opens a connection of its own, so your database must be a file.');
  }
  if (shared) requireSameLibrary(database);
  const path = database === IN_MEMORY ? database : resolve(shared ? database.name : database);
  const writer = path === IN_MEMORY ? memoryChannel() : new DatabaseThread({ path, shared });
  const scanner = path === IN_MEMORY ? writer : new DatabaseThread({ path, shared });
  let closed = false;
  let lastReclaim = { at: performance.now(), busyMs: 0 };
  const requireOpen = (): void => {
    if (closed) throw new RepriseError('closed', 'Reprise has been closed.');
  };
  const runInsideNow: Driver['runInsideNow'] = (transaction, work) => {
    requireOpen();
    return inCallersTransaction(transaction, path, work);
  };
  return {
    dialect: sqliteDialect,
    now,
    async run(mode, statements) {
      requireOpen();
      const reply = await (mayBeSlow(mode) ? scanner : writer).send({
        mode,
        statements: statements.map(packStatement),
      });
      if ('fault' in reply) throw explain(reply.fault, path);
      return reply.results.map(unpackRows);
    },
    runInsideNow: path === IN_MEMORY ? undefined : runInsideNow,
    async reclaimSpace() {
      requireOpen();
      if (!(writer instanceof DatabaseThread)) return false;
      const load = (writer.busyMs - lastReclaim.busyMs) / (performance.now() - lastReclaim.at);
      const reply = await writer.send(RECLAIM);
      lastReclaim = { at: performance.now(), busyMs: writer.busyMs };
      if ('fault' in reply) throw explain(reply.fault, path);
      const isInTheWay = writer.isBusy && load > HIGH_LOAD;
      return reply.results[0]?.length === 1 && !isInTheWay;
    },
    async overwriteDeleted() {
      requireOpen();
      if (!(writer instanceof DatabaseThread)) return null;
      const reply = await whileMarked(path, writer.send(OVERWRITE));
      if ('fault' in reply) throw explain(reply.fault, path);
      return reply.results[0]?.first.warning as string | null;
    },
    isRewriting: () => path !== IN_MEMORY && isRewriting(path),
    async close() {
      closed = true;
      // The last connection to close folds the WAL into the file.
      await scanner.close();
      await writer.close();
    },
  };
}

/** No other thread can see a database in memory, so it runs on this one. */
function memoryChannel(): Channel {
  const connection = new Connection(openInMemory());
  return {
    send: (request) => new Promise((done) => setImmediate(() => connection.answer([request]).forEach(done))),
    close: () => new Promise((done) => setImmediate(() => done(connection.close()))),
  };
}

function openInMemory(): ReturnType<typeof openDatabase> {
  try {
    return openDatabase({ path: IN_MEMORY, shared: false });
  } catch (error) {
    // The likely cause is a bundle without SQLite's native module. In that case this call throws an error that explains
    // the fix.
    findThreadProgram();
    throw error;
  }
}

function explain({ code, message }: SqliteFault, path: string): Error {
  if (code === CONFLICT) return new Conflict(message);
  if (code === 'SQLITE_NOTADB') {
    return new RepriseError(
      'not_a_reprise_database',
      `${path} is not a Reprise database: ${message}. Choose another file.`,
    );
  }
  if (isDiskFull(code, path))
    return new RepriseError('unavailable', `The database is unavailable: its disk is full (${message}).`);
  if (/^(SQLITE_(CANTOPEN|READONLY|PERM|CORRUPT)|E[A-Z]+$)/.test(code)) {
    const hint = code === 'ENOENT' ? 'its folder does not exist' : message;
    return new RepriseError('cannot_open', `Cannot use the database ${path}: ${hint}.`);
  }
  if (/^SQLITE_(BUSY|LOCKED|FULL|IOERR|NOMEM|PROTOCOL)/.test(code)) {
    return new RepriseError('unavailable', `The database is unavailable: ${message}.`);
  }
  return Object.assign(new Error(message), { code });
}
