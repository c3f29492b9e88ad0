import { counted } from '../../../core/text/counted.ts';
import { type Flags, readSettings, type Settings } from '../../../server/settings.ts';
import { type Server, startServer } from '../../../server/start-server.ts';
import { toFailure } from '../../failure.ts';
import { onStopSignals } from '../../stop-signal.ts';
import { print } from '../../terminal/output.ts';

/** After the server has stopped, the process waits at most this long for a slow reader to take the last log lines. */
const LAST_LOG_LINES_MS = 2000;

/** Runs the server until a signal stops it. A second signal ends it at once. */
export async function serve(flags: Flags): Promise<void> {
  const settings = readSettings(flags, process.env);
  const signalled = new Promise<NodeJS.Signals>((resolve) => onStopSignals(resolve, () => process.exit(1)));
  const server = await startServer(settings);
  // Log a failure to print, because the welcome text may contain the only copy of the first admin token.
  print(welcome(server, settings)).catch((error) => server.log.error(toFailure(error).message));
  // This timer keeps the process alive when it has no port to listen on and no queue to work on.
  const awake = setInterval(() => {}, 3_600_000);
  const signal = await signalled;
  clearInterval(awake);
  await server.stop(signal);
  setTimeout(() => process.exit(), LAST_LOG_LINES_MS).unref();
}

function welcome({ url, healthUrl, firstToken, setupLink }: Server, { queues, adminToken }: Settings): string {
  const http = healthUrl === null ? 'no HTTP' : `health checks on ${healthUrl}`;
  if (url === null) return `Reprise is running the jobs of ${counted(queues.size, 'queue')}, with ${http}.`;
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
