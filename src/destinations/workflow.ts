import type { Mask, Redactor } from '../core/access/redactor.ts';
import type { Destination } from '../core/destinations/destination.ts';
import { credentialsOfStep, type StepOptions } from '../core/destinations/workflow-options.ts';
import { abortableBy } from '../core/jobs/abortable.ts';
import { TimedOut } from '../core/jobs/handler-signals.ts';
import type { Job } from '../core/jobs/job.ts';
import { DESTINATION_TIMEOUT_MS, WORKFLOW } from '../core/queues/queue-definition.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { generationSuffixOf } from '../core/steps/stored-step.ts';
import { hashText } from '../core/text/hash-text.ts';
import { commandStep } from './command.ts';
import type { Platform } from './platform.ts';
import { maskOfCommands } from './receiver-mask.ts';
import type { OpenTransport, Transport } from './transport.ts';
import { Webhook } from './webhook.ts';

interface Step {
  readonly name: string;
  readonly timeoutMs: number | undefined;
  readonly keep: boolean | undefined;
  run(job: Job, signal: AbortSignal, key: string): Promise<void>;
  close?(): Promise<void>;
}

/** Runs named commands and webhooks in order, each on the job's payload. */
export function workflowDestination(
  options: readonly StepOptions<number>[],
  platform: Platform,
  redactor: Redactor,
): Destination {
  const maskOutput = maskOfCommands(options, redactor);
  const shared = { ...platform, openTransport: sharingTransports(platform.openTransport) };
  const steps = options.map((step) => openStep(step, shared, redactor, maskOutput));
  return {
    kind: WORKFLOW,
    secrets: options.flatMap(credentialsOfStep),
    async deliver(job) {
      for (const step of steps) await job.step(step.name, ({ key }) => runInTime(step, job, key), { keep: step.keep });
    },
    close: () => Promise.all(steps.map((step) => step.close?.())),
  };
}

/** Steps that call one receiver share its connections. Otherwise it would get `concurrency` of them for each step. */
function sharingTransports(openTransport: OpenTransport): OpenTransport {
  const transports = new Map<string, Transport>();
  return (url, tls) => {
    const key = JSON.stringify([url.origin, tls]);
    const transport = transports.get(key) ?? openTransport(url, tls);
    transports.set(key, transport);
    return transport;
  };
}

function openStep(
  options: StepOptions<number>,
  { openTransport, runCommand }: Platform,
  redactor: Redactor,
  maskOutput: Mask,
): Step {
  const { name, timeout, keep } = options;
  if (!options.webhook) {
    if (!runCommand) throw new RepriseError('invalid_input', `The step "${name}" is a command, which needs Node.`);
    return { name, keep, timeoutMs: timeout, run: commandStep(options, runCommand, maskOutput) };
  }
  const webhook = new Webhook(options.webhook, openTransport, redactor);
  // Give each step its own `webhook-id`. Two steps may call the same receiver, which would otherwise drop the second
  // request as a duplicate. For the same reason, the id changes when an operator asks for the step to run again.
  const suffix = `_s${(hashText(name) >>> 0).toString(36)}`;
  return {
    name,
    keep,
    timeoutMs: timeout ?? DESTINATION_TIMEOUT_MS,
    run: (job, signal, key) =>
      webhook.post(job, job.deliveryId + suffix + generationSuffixOf(key), undefined, abortableBy(signal)),
    close: () => webhook.close(),
  };
}

async function runInTime({ run, timeoutMs }: Step, job: Job, key: string): Promise<void> {
  if (timeoutMs === undefined) return run(job, job.signal, key);
  const deadline = AbortSignal.timeout(timeoutMs);
  try {
    await run(job, AbortSignal.any([job.signal, deadline]), key);
  } catch (error) {
    throw deadline.aborted ? new TimedOut(timeoutMs) : error;
  }
}
