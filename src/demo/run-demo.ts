import { startDemo } from './start-demo.ts';

/** `reprise demo`: prints how to sign in, and then describes each event of the demo until a signal stops it. */
export async function runDemo({ port }: { port?: string }): Promise<void> {
  // Keep listening after the first signal. npm and the terminal can both forward one Ctrl-C, and the second signal must
  // not interrupt the clean-up.
  const signalled = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  });
  const { url, user, password, token, writeKey, play, stop } = await startDemo({ port });
  console.log(`The Reprise demo is running on a temporary database. Ctrl-C stops it and deletes everything.

  Open      ${url}
  Name      ${user}
  Password  ${password}

For curl and the CLI:
  export REPRISE_URL=${url} REPRISE_TOKEN=${token}

To send an event of your own:
  curl ${url}/v1/track -u ${writeKey}: -d '{"userId":"me","event":"Order Completed"}'
`);
  const startedAt = performance.now();
  const say = (text: string, page: string): void => {
    const seconds = Math.round((performance.now() - startedAt) / 1000);
    console.log(`${`${seconds}s`.padStart(5)}  ${text}\n       ${url}/#${page}`);
  };
  try {
    await Promise.race([signalled, play(say)]);
  } finally {
    await stop();
  }
}
