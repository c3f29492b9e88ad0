import { z } from 'zod';
import { durationWithin, writtenDuration } from '../../../core/duration.ts';
import { LIMITS } from '../../../core/limits.ts';
import { validate } from '../../../core/validate.ts';
import { serverEndpoint } from '../../client/server-endpoint.ts';
import { misuse } from '../../failure.ts';
import { onStopSignals } from '../../stop-signal.ts';
import { note, report } from '../../terminal/output.ts';
import { safeLine } from '../../terminal/safe-text.ts';
import { CommandWorker, type Ended } from './command-worker.ts';
import { PullClient } from './pull-client.ts';

interface WorkFlags {
  readonly url?: string;
  readonly concurrency?: number;
  readonly permanentExitCodes?: string;
  readonly grace?: string;
  readonly json?: boolean;
}

const ENDINGS: Record<Ended['outcome'], string> = {
  succeeded: 'succeeded',
  failed: 'failed',
  given_back: 'was given back to the queue',
  discarded: 'was stopped, because an operator discarded the job',
  lapsed: "failed, because its lease lapsed or the queue's timeout passed",
};

/** `reprise work` */
export async function work(queue: string, argv: string[], flags: WorkFlags): Promise<void> {
  const url = flags.url ?? process.env.REPRISE_URL;
  if (!url) throw misuse('A pull worker needs a server. Give --url or set REPRISE_URL, and set REPRISE_TOKEN.');
  if (!argv[0]) throw misuse('The command must start with a program.');
  const settings = {
    queue,
    argv,
    concurrency: validate(z.int().min(1).max(LIMITS.pulledJobs), flags.concurrency ?? 1, '--concurrency'),
    permanentExitCodes: flags.permanentExitCodes?.split(',').map(readExitCode) ?? [],
    graceMs: validate(durationWithin(writtenDuration, '0ms', '24d'), flags.grace ?? '30s', '--grace'),
  };
  const endpoint = serverEndpoint(url, process.env);
  const worker = new CommandWorker(new PullClient(endpoint, queue), settings, (ended) => {
    const { id, attempt, outcome, error } = ended;
    const line = `${id}: attempt ${attempt} ${ENDINGS[outcome]}.${error ? ` ${safeLine(error)}` : ''}`;
    // The job's history has the same facts, so work goes on if the output cannot be written.
    report(flags, ended, () => [line]).catch(() => {});
  });
  onStopSignals(
    () => {
      note('Stopping. Running commands may finish. Signal again to end them and give their jobs back.');
      worker.stop();
    },
    () => worker.interrupt(),
  );
  note(`Working ${safeLine(queue)} at ${endpoint.name}.`);
  await worker.run();
}

function readExitCode(text: string): number {
  const code = /^\s*\d+\s*$/.test(text) ? Number(text) : 0;
  if (code >= 1 && code <= 255) return code;
  throw misuse('--permanent-exit-codes takes numbers from 1 to 255, with commas, such as 64,65.');
}
