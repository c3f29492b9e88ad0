import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { mayBeSlow } from '../driver.ts';
import { Connection, faultOf } from './connection.ts';
import { openDatabase } from './open-database.ts';
import type { Reply, Request } from './protocol.ts';
import { WalGuard } from './wal-guard.ts';

// The program of a database thread. It answers requests in order, and closes on a null.

const port = parentPort as MessagePort;
let connection: Connection | null = null;
let wal: WalGuard | null = null;

function answer(requests: readonly Request[]): Reply[] {
  try {
    if (!connection) {
      const database = openDatabase(workerData);
      connection = new Connection(database);
      wal = new WalGuard(database);
    }
    return connection.answer(requests);
  } catch (error) {
    return requests.map(() => ({ fault: faultOf(error) }));
  }
}

port.on('message', (first: Request | null) => {
  const requests: Request[] = [];
  let next: Request | null | undefined = first;
  while (next) {
    requests.push(next);
    // Each scan gets its own snapshot and its own reply, as the one behind it may be slow.
    next = mayBeSlow(next.mode) ? undefined : receiveMessageOnPort(port)?.message;
  }
  if (requests.length > 0) port.postMessage(answer(requests));
  if (requests.some(({ mode }) => mode === 'write')) wal?.check();
  if (next === null) {
    connection?.close();
    port.close();
  }
});
