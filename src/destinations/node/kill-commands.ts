import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';

/**
 * A command leads a session of its own. `end SIGNAL LEADER` signals its process group, and where /proc tells of them,
 * the other groups of its session, such as the one that `timeout` makes. It fails if there is nothing to signal.
 */
const END = `end() {
  missed=1
  kill -s "$1" -- "-$2" && missed=0
  for stat in /proc/[0-9]*/stat; do
    read -r line < "$stat" && set -- "$1" "$2" \${line##*) } && [ "$6" = "$2" ] && [ "$5" != "$2" ] && kill -s "$1" -- "-$5" && missed=0
  done
  return $missed
}`;

/** Each line is the whole list of leaders. Its input ends only when this process does, however that happens. */
const WATCH = `${END}; while read -r list; do leaders=$list; done; for leader in $leaders; do end KILL "$leader"; done`;

const leaders = new Set<number>();
let watchdog: Socket | null = null;

/** Signals a command and its children, and gives whether any of them was there. The signal 0 only checks that. */
export async function signalCommand(leader: number, signal: 'TERM' | 'KILL' | '0'): Promise<boolean> {
  const shell = spawn('/bin/sh', ['-c', `${END}; end ${signal} ${leader}`], { env: {}, stdio: 'ignore' });
  const [code] = await once(shell, 'exit');
  return code === 0;
}

/** Has a command and its children killed if this process dies, even by SIGKILL, as its job would otherwise run twice at once. */
export function killIfOrphaned(leader: number): void {
  leaders.add(leader);
  tellWatchdog();
}

export function spare(leader: number): void {
  leaders.delete(leader);
  tellWatchdog();
}

/** It starts the watchdog if there is none. */
export function tellWatchdog(): void {
  if (process.platform === 'win32') return;
  watchdog ??= start();
  watchdog.write(`${[...leaders].join(' ')}\n`);
}

function start(): Socket {
  const child = spawn('/bin/sh', ['-c', WATCH], { detached: true, env: {}, stdio: ['pipe', 'ignore', 'ignore'] });
  const lost = (): void => {
    watchdog = null;
  };
  child.on('error', lost).on('exit', lost).unref();
  return (child.stdin as Socket).on('error', () => {}).unref();
}
