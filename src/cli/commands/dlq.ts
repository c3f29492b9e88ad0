import { type Command, Option } from 'commander';
import { DEFAULT_CANARY, DEFAULT_RATE } from '../../core/dlq/bulk-actions.ts';
import { LIMITS } from '../../core/limits.ts';
import type { Verb } from '../../dlq/action-schemas.ts';
import { addFilterFlags, addPageFlags, defineApiCommand, parseNumber } from './shared-flags.ts';

const ANY_STATUS = 'pending (default), retrying, replaying, resolved, discarded, several with commas, or all';

/** `reprise dlq …` */
export function addDlqCommands(program: Command): void {
  const dlq = program.command('dlq').description('find, explain, replay and export what has failed');
  addReading(dlq);
  addActions(dlq);
  addTransfer(dlq);
}

function addReading(dlq: Command): void {
  const causes = dlq.command('causes').description('group failures by why they failed, the largest first');
  defineApiCommand(
    addPageFlags(addFilterFlags(causes, 'the statuses to count (default: pending,retrying,replaying)')),
    ['dlq causes', 'dlq causes --queue orders --status all'],
    async () => (await import('../actions/dlq/list-causes.ts')).listCauses,
  );
  defineApiCommand(
    dlq
      .command('clues')
      .description("show what a cause's payloads have in common that successes do not")
      .argument('<cause>', "a cause's id"),
    ['dlq clues cause_1f3a9c0d2b4e6a78'],
    async () => (await import('../actions/dlq/show-clues.ts')).showClues,
  );
  const list = dlq.command('list').description('list entries, the latest failure first');
  defineApiCommand(
    addPageFlags(addFilterFlags(list, ANY_STATUS)).option(
      '--cursor <cursor>',
      'continue from the cursor of an earlier --json page',
    ),
    [
      'dlq list --queue orders --since 2h',
      'dlq list --status all --search user-1234',
      'dlq list --where order.currency=JPY',
    ],
    async () => (await import('../actions/dlq/list-entries.ts')).listEntries,
  );
  defineApiCommand(
    dlq
      .command('show')
      .description('show one job, with its payload and every attempt')
      .argument('<id>', "a job's id, or a search key such as a message_id")
      .option('--payload', 'print only the payload, byte for byte'),
    ['dlq show job_42', 'dlq show job_42 --payload > order.json'],
    async () => (await import('../actions/dlq/show-entry.ts')).show,
  );
}

function addActions(dlq: Command): void {
  const declare = (verb: Verb, description: string, statuses: string, examples: string[]): Command => {
    const command = dlq
      .command(verb)
      .description(description)
      .argument('[ids...]', 'jobs; or leave these out and give a filter')
      .option('--all', 'take every entry, with no filter')
      .option('--dry-run', 'count what the filter matches, and change nothing')
      .option('--if-version <number>', 'with one id: act only if its version is still this one', parseNumber)
      .option('-y, --yes', 'do not ask');
    defineApiCommand(addFilterFlags(command, statuses), examples, async () => {
      const { act } = await import('../actions/dlq/act.ts');
      return (client, flags, ids) => act(client, flags, verb, ids);
    });
    return command;
  };
  declare('replay', 'send entries again: by id at once, or by filter with a canary', 'pending (default)', [
    'dlq replay job_42 job_43 --watch',
    'dlq replay job_42 --payload order.json',
    'dlq replay job_42 --from-step invoice',
    'dlq replay --cause cause_1f3a9c0d2b4e6a78 --rate 20',
    `dlq replay --cause cause_1f3a9c0d2b4e6a78 --patch '{"currency":"USD"}' --dry-run`,
    'dlq replay --queue orders --since 2h --yes --watch',
  ])
    .option('--canary <count>', `entries to send first; 0 for none (default: ${DEFAULT_CANARY})`, parseNumber)
    .option('--rate <count>', `entries a second, at most (default: ${DEFAULT_RATE})`, parseNumber)
    .option('--payload <file>', 'with one id: send this corrected payload; - for standard input')
    .option(
      '--patch <json>',
      'with a filter: change each payload first, with a JSON Merge Patch or a JSON Patch; or a file that holds one',
    )
    .option('--from-step <name>', 'on a queue that resumes: run this step again, and those that started after it')
    .addOption(new Option('--restart', 'on a queue that resumes: run every step again').conflicts('fromStep'))
    .option('--watch', 'wait, and fail unless all are resolved (default: for a filter, at a terminal)')
    .option('--no-watch', 'return as soon as the replay is queued');
  declare(
    'discard',
    'stop entries; they stay, and can be restored',
    'pending (default), retrying, all for both, or queued',
    [
      'dlq discard job_42',
      'dlq discard --queue orders --until 7d',
      'dlq discard --status queued --queue mail --where campaign=spring',
    ],
  );
  declare('restore', 'make discarded entries pending again', 'discarded (default)', [
    'dlq restore job_42',
    'dlq restore --queue orders',
  ]);
  declare('undo', 'put discarded entries back as they were before the discard', 'discarded (default)', [
    'dlq undo job_42',
    'dlq undo --audit audit_57',
  ]);
  declare(
    'remove',
    'permanently delete entries, with their payloads and history',
    'required: any statuses, all, or queued',
    ['dlq remove job_42', 'dlq remove --status resolved,discarded --until 30d'],
  );
  const retryWaiting = dlq
    .command('retry-waiting')
    .description(`make the ${LIMITS.retryWaiting} longest-waiting retries due now`);
  defineApiCommand(
    addFilterFlags(retryWaiting, 'retrying'),
    ['dlq retry-waiting --queue orders'],
    async () => (await import('../actions/dlq/retry-waiting.ts')).retryWaiting,
  );
}

function addTransfer(dlq: Command): void {
  const exporting = dlq
    .command('export')
    .description('write entries as NDJSON, which can be imported, or as CSV')
    .option('-o, --output <file>', 'a file, which appears only once it is whole (default: standard output)')
    .addOption(new Option('--format <format>', 'by default ndjson, or csv for a .csv file').choices(['ndjson', 'csv']))
    .option('--force', 'replace the file if it exists');
  defineApiCommand(
    addFilterFlags(exporting, ANY_STATUS),
    ['dlq export --status all --output entries.ndjson', 'dlq export --queue orders --since 1d --output orders.csv'],
    async () => (await import('../actions/dlq/export-entries.ts')).exportEntries,
  );
  defineApiCommand(
    dlq
      .command('import')
      .description('store the entries of an NDJSON export that are not here yet')
      .argument('[file]', 'the export (default: standard input)')
      .option('--dry-run', 'check and count, and store nothing'),
    ['dlq import entries.ndjson --dry-run', 'gunzip -c entries.ndjson.gz | reprise dlq import'],
    async () => (await import('../actions/dlq/import-entries.ts')).importEntries,
  );
  defineApiCommand(
    dlq
      .command('edit')
      .description('store the payloads that were changed in an NDJSON export, and send nothing')
      .requiredOption('--file <file>', 'the changed export; - for standard input')
      .option('--dry-run', 'check and count, and store nothing'),
    [
      'dlq edit --file fixed.ndjson --dry-run',
      `dlq export --queue orders | jq '.payload.total *= 100' | reprise dlq edit --file -`,
    ],
    async () => (await import('../actions/dlq/edit-entries.ts')).editEntries,
  );
}
