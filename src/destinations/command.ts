import type { Job } from '../core/job.ts';
import { LIMITS } from '../core/limits.ts';
import type { Mask } from '../core/redactor.ts';
import type { StepOptions } from '../core/workflow-options.ts';
import { refusal, setback } from './faults.ts';
import type { Platform } from './platform.ts';
import { maskError } from './receiver-mask.ts';

const TAIL_LINES = 20;
const LINE_LENGTH = LIMITS.messageLength / 4;

/** Runs a step's command on a job, and logs the end of its output. */
export function commandStep(
  { name, command: argv = [], cwd, env, permanentExitCodes = [] }: StepOptions,
  runCommand: NonNullable<Platform['runCommand']>,
  mask: Mask,
): (job: Job, signal: AbortSignal) => Promise<void> {
  return async (job, signal) => {
    const about = {
      REPRISE_JOB_ID: job.id,
      REPRISE_QUEUE: job.queue,
      REPRISE_ATTEMPT: String(job.attempt),
      REPRISE_DELIVERY_ID: job.deliveryId,
    };
    const exit = await runCommand({ argv, cwd, env: { ...about, ...env }, input: job.payloadText, signal }).catch(
      (error: unknown) => {
        throw maskError(error, mask);
      },
    );
    const [stdout, stderr] = [lastLines(exit.stdout, mask), lastLines(exit.stderr, mask)];
    for (const line of stdout) job.log(`[${name}] ${line}`);
    for (const line of stderr) job.log(`[${name}, stderr] ${line}`);
    // A command that catches SIGTERM and exits with 0 has not done its work.
    signal.throwIfAborted();
    if (exit.code === 0) return;

    const ending = exit.code === null ? `was ended by ${exit.signal}` : `exited with code ${exit.code}`;
    const lastWords = stderr.at(-1) ?? stdout.at(-1);
    const message = `The command ${ending}${lastWords ? `: ${lastWords}` : ''}`;
    const code = exit.signal ?? `EXIT_${exit.code}`;
    throw permanentExitCodes.includes(exit.code ?? 0) ? refusal(code, message) : setback(code, message);
  };
}

/** Secrets are masked first, as a cut could leave half of one unrecognised. */
function lastLines(output: string, mask: Mask): string[] {
  return mask(output)
    .split(/[\r\n]+/)
    .filter((line) => line.trim() !== '')
    .slice(-TAIL_LINES)
    .map((line) => (line.length > LINE_LENGTH ? `…${line.slice(-LINE_LENGTH)}` : line));
}
