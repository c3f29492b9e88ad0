import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { Command, Report } from './receiver.ts';

/** Starts a loopback receiver in another process, which exits with this one. */
export async function startReceiver(): Promise<{ url: string; send(command: Command): Promise<Report> }> {
  // An empty execArgv keeps it out of the CPU profiles.
  const receiver = fork(new URL('./receiver.ts', import.meta.url), { execArgv: [] });
  const [port] = await once(receiver, 'message');
  return {
    url: `http://127.0.0.1:${port}/events`,
    async send(command) {
      receiver.send(command);
      return (await once(receiver, 'message'))[0];
    },
  };
}
