import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import type { Database } from 'better-sqlite3';
import { mayBeSlow } from '../driver.ts';
import { Connection, faultOf } from './connection.ts';
import { openDatabase, type SqliteFile } from './open-database.ts';
import { overwriteDeleted } from './overwrite-deleted.ts';
import { type Message, OVERWRITE, packRows, RECLAIM, type Reply, type Request } from './protocol.ts';
import { SpaceReclaimer } from './space-reclaimer.ts';
import { WalGuard } from './wal-guard.ts';

// The program of a database thread. It answers messages in order, and closes on a null.

interface OpenFile {
  readonly database: Database;
  readonly connection: Connection;
  readonly wal: WalGuard;
  readonly reclaimer: SpaceReclaimer;
}

const port = parentPort as MessagePort;
const file = workerData as SqliteFile;
let opened: OpenFile | null = null;

function open(): OpenFile {
  const database = openDatabase(file);
  return {
    database,
    connection: new Connection(database),
    wal: new WalGuard(database),
    reclaimer: new SpaceReclaimer(database, file.shared),
  };
}

/** Sends the `count` replies that `work` gives, or as many copies of its error. */
function reply(count: number, work: (opened: OpenFile) => Reply[]): void {
  try {
    opened ??= open();
    port.postMessage(work(opened));
  } catch (error) {
    port.postMessage(Array<Reply>(count).fill({ fault: faultOf(error) }));
  }
}

port.on('message', (first: Message) => {
  const requests: Request[] = [];
  let next: Message | undefined = first;
  while (next && typeof next === 'object') {
    requests.push(next);
    // A scan is not batched with the next request, because that request may be slow and would delay the scan's reply.
    next = mayBeSlow(next.mode) ? undefined : receiveMessageOnPort(port)?.message;
  }
  if (requests.length > 0) reply(requests.length, ({ connection }) => connection.answer(requests));
  if (next === RECLAIM) reply(1, ({ reclaimer }) => [{ results: [packRows([], reclaimer.step() ? [[]] : [])] }]);
  if (next === OVERWRITE)
    reply(1, ({ database }) => [{ results: [packRows(['warning'], [[overwriteDeleted(database)]])] }]);
  if (next === RECLAIM || requests.some(({ mode }) => mode === 'write')) opened?.wal.check();
  if (next === null) {
    opened?.connection.close();
    port.close();
  }
});
