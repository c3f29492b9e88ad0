import type { Mask } from '../core/access/redactor.ts';
import type { StepOptions } from '../core/destinations/workflow-options.ts';
import type { Job } from '../core/jobs/job.ts';
import { LIMITS } from '../core/limits.ts';
import { RunningJob } from '../engine/jobs/running-job.ts';
import { errorLineOf } from './error-line.ts';
import { permanentError, retryableError } from './faults.ts';
import type { Exit, Platform } from './platform.ts';
import { maskError } from './receiver-mask.ts';

const TAIL_LINES = 20;
const LINE_LENGTH = LIMITS.messageLength / 4;

/** Runs a step's command on a job, and logs the end of its output. */
export function commandStep(
  { name, command: argv = [], cwd, env, permanentExitCodes = [] }: StepOptions,
  runCommand: NonNullable<Platform['runCommand']>,
  mask: Mask,
): (job: Job, signal: AbortSignal, key: string) => Promise<void> {
  return async (job, signal, key) => {
    const about = { ...variablesOfJob(job), REPRISE_STEP_KEY: key };
    const exit = await runCommand({
      argv,
      cwd,
      env: { ...about, ...env },
      input: RunningJob.bodyOf(job),
      signal,
    }).catch((error: unknown) => {
      throw maskError(error, mask);
    });
    const { stdout, stderr, failure } = readExit(exit, mask, permanentExitCodes);
    for (const line of stdout) job.log(`[${name}] ${line}`);
    for (const line of stderr) job.log(`[${name}, stderr] ${line}`);
    // A command that catches SIGTERM and exits with 0 has not done its work.
    signal.throwIfAborted();
    if (failure) throw (failure.permanent ? permanentError : retryableError)(failure.code, failure.message);
  };
}

/** The environment variables that tell a command which job it has. */
export function variablesOfJob(job: Pick<Job, 'id' | 'queue' | 'attempt' | 'deliveryId'>): Record<string, string> {
  return {
    REPRISE_JOB_ID: job.id,
    REPRISE_QUEUE: job.queue,
    REPRISE_ATTEMPT: String(job.attempt),
    REPRISE_DELIVERY_ID: job.deliveryId,
  };
}

/** What is kept of a command's run: the last lines of each output, and why it failed if it did. */
interface ReadExit {
  readonly stdout: readonly string[];
  readonly stderr: readonly string[];
  readonly failure: { readonly message: string; readonly code: string; readonly permanent: boolean } | null;
}

export function readExit(exit: Exit, mask: Mask, permanentExitCodes: readonly number[]): ReadExit {
  const [stdout, stderr] = [linesOf(exit.stdout, mask), linesOf(exit.stderr, mask)];
  const tails = { stdout: stdout.slice(-TAIL_LINES).map(shortened), stderr: stderr.slice(-TAIL_LINES).map(shortened) };
  if (exit.code === 0) return { ...tails, failure: null };
  const ending = exit.code === null ? `was ended by ${exit.signal}` : `exited with code ${exit.code}`;
  const errorLine = errorLineOf(stderr) ?? errorLineOf(stdout);
  const message = `The command ${ending}${errorLine ? `: ${shortened(errorLine.trim())}` : ''}`;
  const code = exit.signal ?? `EXIT_${exit.code}`;
  return { ...tails, failure: { message, code, permanent: permanentExitCodes.includes(exit.code ?? 0) } };
}

/**
 * Splits output into lines that are not blank. Secrets are masked before any line is shortened, because a part of a
 * secret would not be recognised.
 */
function linesOf(output: string, mask: Mask): string[] {
  return mask(output)
    .split(/[\r\n]+/)
    .filter((line) => line.trim() !== '');
}

function shortened(line: string): string {
  return line.length > LINE_LENGTH ? `…${line.slice(-LINE_LENGTH)}` : line;
}
