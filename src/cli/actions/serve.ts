import { once } from 'node:events';
import { counted } from '../../core/counted.ts';
import { type Flags, readSettings, type Settings } from '../../server/settings.ts';
import { type Server, startServer } from '../../server/start-server.ts';
import { stopSignal } from '../stop-signal.ts';

/** Runs the server until a signal stops it. A second signal ends it at once. */
export async function serve(flags: Flags): Promise<void> {
  const settings = readSettings(flags, process.env);
  const signalled = once(
    stopSignal(() => process.exit(1)),
    'abort',
  );
  const server = await startServer(settings);
  console.log(welcome(server, settings));
  // With no port and no queue to work, nothing else would keep the process up.
  const awake = setInterval(() => {}, 3_600_000);
  await signalled;
  clearInterval(awake);
  await server.stop();
}

function welcome({ url, firstToken, setupLink }: Server, { queues, adminToken }: Settings): string {
  if (url === null) return `Reprise is running the jobs of ${counted(queues.size, 'queue')}, with no HTTP.`;
  const paragraphs = [`Reprise is listening on ${url}`];
  if (setupLink) paragraphs.push(`Set up your admin account. This link works once, for a day:\n  ${setupLink}`);
  if (firstToken)
    paragraphs.push(`Your admin token. It is shown only this once:\n  export REPRISE_TOKEN=${firstToken}`);
  else if (!adminToken)
    paragraphs.push(
      'The admin token was shown on the first start. If it is lost, set REPRISE_ADMIN_TOKEN to a new one.\nFor an account in the panel: reprise users add NAME --role admin',
    );
  const [queue] = queues.keys();
  if (queue === undefined) paragraphs.push('No queue is declared here. Name one under "queues:" in reprise.yaml.');
  else {
    const token = firstToken ?? (adminToken ? '$REPRISE_ADMIN_TOKEN' : '$REPRISE_TOKEN');
    const target = `${url}/v1/queues/${encodeURIComponent(queue).replaceAll("'", '%27')}/jobs`;
    const body = '{"message_id":"hello-1","event":"Hello"}';
    paragraphs.push(
      `Add a job:\n  curl '${target}' -H "Authorization: Bearer ${token}" -H 'Content-Type: application/json' -d '${body}'`,
    );
  }
  return `${paragraphs.join('\n\n')}\n`;
}
