import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';

// Linux's values.
const P_ALL = 0;
const WNOHANG = 1;
const WEXITED = 4;
const WNOWAIT = 0x1000000;
const SIGINFO_BYTES = 128;

const RETRY_MS = 10;

/**
 * Removes zombie processes when Reprise is process 1, as in a container. Process 1 becomes the parent of every orphaned
 * process, and an orphan that ends stays a zombie until its parent waits for it. Node waits only for processes that it
 * started, so this calls the C library. Call it before starting any process.
 */
export async function reapOrphans(): Promise<void> {
  const { default: koffi } = await import('koffi');
  const libc = koffi.load(null);
  const waitid = libc.func('int waitid(int type, unsigned int id, void *info, int options)');
  const waitpid = libc.func('int waitpid(int pid, void *status, int options)');
  // In siginfo_t, the process id follows three ints, and is aligned as a pointer is.
  const pidIndex = koffi.sizeof('void *') === 8 ? 4 : 3;

  const started = new Set<ChildProcess>();
  subscribe('child_process', (message) => {
    const child = (message as { process: ChildProcess }).process;
    started.add(child);
    child.once('exit', () => started.delete(child));
    // A child that failed to start never emits `exit`, so remove it here.
    process.nextTick(() => child.pid === undefined && started.delete(child));
  });

  /** The id of a child that has ended, or 0. It does not wait for that child. */
  function nextZombie(): number {
    const info = new Int32Array(SIGINFO_BYTES / 4);
    waitid(P_ALL, 0, info, WEXITED | WNOHANG | WNOWAIT);
    return info[pidIndex] ?? 0;
  }

  let retry: NodeJS.Timeout | undefined;
  function reap(): void {
    clearTimeout(retry);
    for (let pid = nextZombie(); pid !== 0; pid = nextZombie()) {
      // Node must wait for its own children itself, or it would never learn how they ended.
      if ([...started].some((child) => child.pid === pid)) {
        retry = setTimeout(reap, RETRY_MS).unref();
        return;
      }
      waitpid(pid, null, WNOHANG);
    }
  }
  process.on('SIGCHLD', reap);
  reap();
}
