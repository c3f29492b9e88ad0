import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

/** Each line is the whole list of groups. Its input ends only when this process does, however that happens. */
const SCRIPT = 'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done';

const groups = new Set<number>();
let watchdog: Socket | null = null;

/** Has a process group killed if this process dies, even by SIGKILL, as its job would otherwise run twice at once. */
export function killIfOrphaned(group: number): void {
  groups.add(group);
  tellWatchdog();
}

export function spare(group: number): void {
  groups.delete(group);
  tellWatchdog();
}

/** It starts the watchdog if there is none. */
export function tellWatchdog(): void {
  if (process.platform === 'win32') return;
  watchdog ??= start();
  watchdog.write(`${[...groups].join(' ')}\n`);
}

function start(): Socket {
  const child = spawn('/bin/sh', ['-c', SCRIPT], { detached: true, env: {}, stdio: ['pipe', 'ignore', 'ignore'] });
  const lost = (): void => {
    watchdog = null;
  };
  child.on('error', lost).on('exit', lost).unref();
  return (child.stdin as Socket).on('error', () => {}).unref();
}
