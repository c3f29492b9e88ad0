import { fork } from 'node:child_process';
import { once } from 'node:events';

/** Returns a URL of the same server, on which every round trip takes `roundTripMs` longer until `cleanup` has run. */
export async function atADistance(
  address: string,
  roundTripMs: number,
  cleanup: AsyncDisposableStack,
): Promise<string> {
  const url = new URL(address);
  const proxy = fork(new URL('./delay-proxy.ts', import.meta.url), [url.port, String(roundTripMs)], { execArgv: [] });
  const exited = once(proxy, 'exit');
  cleanup.defer(async () => {
    if (proxy.connected) proxy.disconnect();
    await exited;
  });
  url.port = String((await once(proxy, 'message'))[0]);
  return url.href;
}
