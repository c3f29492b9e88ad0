import { spawnSync } from 'node:child_process';

/** Runs a program as process 1 of a new PID namespace, with its own /proc and mounts, as in a container. */
export const AS_PROCESS_ONE = ['unshare', '--map-root-user', '--pid', '--kill-child', '--mount-proc'];

/** Whether this machine lets a test make namespaces. */
export const hasNamespaces = spawnSync('unshare', [...AS_PROCESS_ONE.slice(1), 'true']).status === 0;

/** A shell script that has a disk of 64 KiB at ./disk, which no other process sees. `args` are its "$@". */
export function withSmallDisk(script: string, ...args: string[]) {
  const mount = 'mkdir disk && mount -t tmpfs -o size=64k tmpfs disk || exit 99';
  return ['unshare', '--map-root-user', '--mount', 'sh', '-c', `${mount}\n${script}`, 'sh', ...args];
}
