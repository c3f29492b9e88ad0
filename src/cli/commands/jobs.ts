import { type Command, Option } from 'commander';
import { addOneJobCommands } from './one-job.ts';
import { addContentFlags, addPageFlags, addPlacementFlags, defineApiCommand, parseNumber } from './shared-flags.ts';

/** `reprise status`, `reprise add` and `reprise jobs` */
export function addJobCommands(program: Command): void {
  defineApiCommand(
    program
      .command('status')
      .description('show what is waiting, failing, held and suspended')
      .option('--queue <name>', 'only this queue'),
    ['status', 'status --url https://reprise.example.com --json'],
    async () => (await import('../actions/stats/status.ts')).status,
  );
  defineApiCommand(
    program
      .command('add')
      .description('add one job, or one for each line of NDJSON')
      .argument('<queue>', 'the queue')
      .argument('[payload]', 'JSON (default: --file, or standard input)')
      .option('-f, --file <file>', 'a file of JSON or NDJSON')
      .addOption(new Option('--format <format>', 'by default, what the input looks like').choices(['json', 'ndjson']))
      .option('--content-type <type>', 'add the whole input as one body of this type, byte for byte')
      .option('--header <name=value>', 'a header of the message, and repeatable', (header, earlier: string[] = []) => [
        ...earlier,
        header,
      ])
      .option('--delay <duration>', 'wait this long before the first attempt, such as 10m')
      .option('--run-at <time>', 'make the first attempt at this time, such as 2027-01-31T09:00:00Z')
      .option('--priority <priority>', 'high, normal (default) or low')
      .option('--group <group>', "the tenant (default: the payload's value at the queue's groups.by)")
      .option(
        '--order-key <key>',
        "run after the earlier jobs with this key (default: the value at the queue's order.by)",
      )
      .option('--key <key>', 'add nothing while a job with this key is unfinished')
      .option('--on-duplicate <choice>', "keep (default) or replace the key's waiting job")
      .option('--key-for <duration>', 'keep the key reserved this long, even after its job ends')
      .option('--idempotency-key <key>', 'make the command safe to repeat for 24 hours')
      .option('--from-line <number>', 'skip the lines of NDJSON before this one', parseNumber),
    [
      `add orders '{"order":1042}'`,
      'add orders --file orders.ndjson',
      './fetch-orders | reprise add orders --delay 10m',
    ],
    async () => (await import('../actions/jobs/add.ts')).add,
  );
  const jobs = program
    .command('jobs')
    .description('find jobs in any status, cancel or change one, or wait for its result');
  const list = jobs
    .command('list', { isDefault: true })
    .description('list jobs, the newest first')
    .optionsGroup('Filter:')
    .option('--status <list>', 'queued, running, succeeded, a status of entries, several with commas, or all (default)')
    .option('--queue <name>', 'the queue')
    .option('-q, --search <text>', 'an id, or text anywhere in the payload');
  defineApiCommand(
    addPageFlags(addContentFlags(addPlacementFlags(list))),
    ['jobs list --status queued --queue mail', 'jobs list --where order.id=1042'],
    async () => (await import('../actions/jobs/list-jobs.ts')).listJobs,
  );
  addOneJobCommands(jobs);
}
