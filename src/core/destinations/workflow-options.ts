import { z } from 'zod';
import { sortSecrets } from '../access/credentials.ts';
import { type Duration, type DurationSchema, durationWithin } from '../duration.ts';
import { LIMITS } from '../limits.ts';
import { nameSchema } from '../name.ts';
import { strict } from '../validate.ts';
import { secretsOfWebhook, type WebhookOptions, webhookSchema } from './webhook-options.ts';

/** One step of a workflow. Give either `command` or `webhook`. */
export interface StepOptions<D = Duration> {
  name: string;
  /** The program and its arguments. No shell reads them. The payload is on standard input. */
  command?: readonly string[] | undefined;
  /** Variables for the command. Of the server's own, it gets only PATH, HOME and the like. */
  env?: Record<string, string> | undefined;
  /** Where the command runs. Default: the folder of reprise.yaml, or in code the working directory. */
  cwd?: string | undefined;
  /** Exit codes that skip the retries. */
  permanentExitCodes?: readonly number[] | undefined;
  webhook?: WebhookOptions | undefined;
  /** For this step alone. Default: 30s for a webhook, none for a command. */
  timeout?: D | undefined;
  /** With false, it runs on every attempt even if the queue has `resume`. */
  keep?: boolean | undefined;
}

const COMMAND_OPTIONS = ['env', 'cwd', 'permanentExitCodes'] as const;

const word = z.string('must be text. Put a number, true or false in quotes').regex(/^[^\0]*$/, 'must not contain NUL');

export function stepsSchema(duration: DurationSchema): z.ZodType<readonly StepOptions<number>[]> {
  const step = strict({
    name: nameSchema,
    command: z
      .array(word, 'must be a list, such as [./import.sh, --latest]. For a shell, write [sh, -c, "…"]')
      .refine(([program]) => Boolean(program), 'must start with a program')
      .optional(),
    env: z.record(z.string().regex(/^[A-Za-z_]\w*$/, 'is not the name of a variable'), word).optional(),
    cwd: word.min(1).optional(),
    permanentExitCodes: z.array(z.int().min(1).max(255)).optional(),
    webhook: webhookSchema.optional(),
    timeout: durationWithin(duration, '1ms', '24d').optional(),
    keep: z.boolean().optional(),
  }).superRefine((options, context) => {
    if (!options.command === !options.webhook) context.addIssue('give either a command or a webhook');
    for (const name of options.webhook ? COMMAND_OPTIONS : [])
      if (options[name]) context.addIssue({ code: 'custom', path: [name], message: 'is only for a command' });
  });
  return z
    .array(step)
    .min(1, 'needs at least one step')
    .max(LIMITS.steps)
    .superRefine((steps, context) => {
      for (const [index, { name }] of steps.entries()) {
        if (steps.findIndex((other) => other.name === name) < index)
          context.addIssue({ code: 'custom', path: [index, 'name'], message: `two steps are named "${name}"` });
      }
    });
}

/** The credentials in a step's options. */
export function credentialsOfStep({ webhook, env = {} }: StepOptions): readonly string[] {
  return (webhook ? secretsOfWebhook(webhook) : sortSecrets(Object.entries(env))).credentials;
}
