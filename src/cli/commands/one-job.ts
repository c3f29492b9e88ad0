import type { Command } from 'commander';
import { defineApiCommand } from './shared-flags.ts';

const load = (): Promise<typeof import('../actions/jobs/one-job.ts')> => import('../actions/jobs/one-job.ts');

/** The subcommands of `reprise jobs` that are about one job. */
export function addOneJobCommands(jobs: Command): void {
  defineApiCommand(
    jobs
      .command('find')
      .description('show the job that holds a key')
      .requiredOption('--queue <name>', 'the queue')
      .requiredOption('--key <key>', 'the key that it was added with'),
    ['jobs find --queue reminders --key user-17'],
    async () => (await load()).find,
  );
  defineApiCommand(
    jobs
      .command('cancel')
      .description('discard a job, but only if it has not started')
      .argument('[id]', 'the job')
      .option('--queue <name>', 'with --key, in place of an id')
      .option('--key <key>', 'the key that it was added with'),
    ['jobs cancel job_42', 'jobs cancel --queue reminders --key user-17'],
    async () => (await load()).cancel,
  );
  defineApiCommand(
    jobs
      .command('update')
      .description('change when a queued job runs, or its priority')
      .argument('<id>', 'the job')
      .option('--run-at <time>', 'now, or a time such as 2027-01-31T09:00:00Z')
      .option('--priority <priority>', 'high, normal or low'),
    ['jobs update job_42 --run-at now --priority high'],
    async () => (await load()).update,
  );
  defineApiCommand(
    jobs
      .command('result')
      .description('wait for a job to succeed, and print its result')
      .argument('<id>', 'the job')
      .option('--timeout <duration>', 'give up after this long, such as 5m (default: never)'),
    ['jobs result job_42 --timeout 5m'],
    async () => (await load()).result,
  );
}
