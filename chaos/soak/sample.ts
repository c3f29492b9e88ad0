import { readFileSync } from 'node:fs';
import type { ServeProcess } from '../serve-process.ts';
import type { StoreUnderTest } from '../stores/store-under-test.ts';

/** One measurement: a process's memory, the size of the WAL, or a table's rows or bytes. */
export interface Reading {
  readonly kind: 'memory' | 'wal' | 'rows' | 'bytes';
  readonly name: string;
  readonly value: number;
}

/** Every measurement at one moment. */
export interface Sample {
  /** How much of the soak had passed, from 0 to 1. */
  readonly at: number;
  readonly readings: readonly Reading[];
}

export async function takeReadings(store: StoreUnderTest, processes: readonly ServeProcess[]): Promise<Reading[]> {
  const sizes = await store.query<{ name: string; bytes: number }>(store.tableSizes);
  const counts = await store.query<{ name: string; count: number }>(
    sizes.map(({ name }) => `select '${name}' as name, count(*) as count from ${name}`).join(' union all '),
  );
  return [
    ...processes.map(({ slot, pid }): Reading => ({ kind: 'memory', name: slot, value: residentBytes(pid) })),
    { kind: 'wal', name: 'WAL', value: await store.walBytes() },
    ...counts.map(({ name, count }): Reading => ({ kind: 'rows', name, value: count })),
    ...sizes.map(({ name, bytes }): Reading => ({ kind: 'bytes', name, value: bytes })),
  ];
}

function residentBytes(pid: number | undefined): number {
  return 1024 * Number(/^VmRSS:\s*(\d+) kB/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
}
