import { type Command, InvalidArgumentError } from 'commander';
import type { Client } from '../client/client.ts';

/** The code of a command. It gets an API client, the command's flags, and then its arguments. */
// biome-ignore lint/suspicious/noExplicitAny: commander does not type flags or arguments
type Action = (client: Client, flags: any, ...args: any[]) => Promise<void>;

/** Gives a command the flags that say where Reprise is. */
export function addConnectionFlags(command: Command): Command {
  return command
    .optionsGroup('Where:')
    .option('--url <url>', 'a server, with its token in REPRISE_TOKEN (REPRISE_URL)')
    .option('--database <file|url>', "a SQLite file or postgres:// URL (REPRISE_DATABASE; default: reprise.yaml's)")
    .option('--schema <name>', 'the PostgreSQL schema (REPRISE_SCHEMA)')
    .option('--config <file>', 'the configuration file (default: reprise.yaml)')
    .optionsGroup('Options:')
    .option('--json', 'print JSON');
}

/**
 * Adds the connection flags, the examples and the action to a command that calls the API. `load` imports the action
 * only when the command runs, which keeps the CLI's start fast.
 */
export function defineApiCommand(command: Command, examples: readonly string[], load: () => Promise<Action>): void {
  // When `list` is the default subcommand, a misspelt subcommand is passed to `list` as an argument. So point to the
  // list of subcommands too.
  if (command.name() === 'list')
    command.showHelpAfterError(
      `Add --help for the flags. "reprise ${command.parent?.name()} --help" lists the commands.`,
    );
  addExamples(addConnectionFlags(command), examples).action(async () => {
    const [{ withClient }, action] = await Promise.all([import('../client/with-client.ts'), load()]);
    const flags = command.opts();
    await withClient(flags, (client) => action(client, flags, ...command.processedArgs));
  });
}

/** Ends a command's help with examples, each without the leading "reprise". */
export function addExamples(command: Command, examples: readonly string[]): Command {
  const lines = examples.map((example) => `  ${example.includes('reprise ') ? example : `reprise ${example}`}`);
  return command.addHelpText('after', `\nExamples:\n${lines.join('\n')}`);
}

/** Reads a flag's number. The API says which numbers are allowed. */
export function parseNumber(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a number.');
}

/** Gives a command `--limit` and `--offset`. */
export function addPageFlags(command: Command): Command {
  return command
    .optionsGroup('Options:')
    .option('--limit <count>', 'how many to show, up to 200 (default: 50)', parseNumber)
    .option('--offset <count>', 'how many to skip', parseNumber);
}

/** Gives a command `--since` and `--until`. */
export function addTimeFlags(command: Command): Command {
  return command
    .optionsGroup('Filter:')
    .option('--from, --since <time>', 'at or after: 2h (ago), 2027-01-31 or 2027-01-31T09:00:00Z')
    .option('--to, --until <time>', 'before this time');
}

/** Gives a command `--where` and `--text`. */
export function addContentFlags(command: Command): Command {
  return command
    .optionsGroup('Filter:')
    .option(
      '--where <condition>',
      "on the payload, and repeatable: order.currency=JPY, 'total>100', 'note~urgent', '!email', total:string, 'items.*.sku=A1'",
      (condition, earlier: string[] = []) => [...earlier, condition],
    )
    .option('--text <text>', 'text in the latest error or response, in any letter case');
}

/** Gives a command the filters `--group` and `--order-key`. */
export function addPlacementFlags(command: Command): Command {
  return command
    .optionsGroup('Filter:')
    .option('--group <group>', 'the group, which is its tenant')
    .option('--order-key <key>', 'the order key');
}

/** Gives a command a flag for every filter of the search. */
export function addFilterFlags(command: Command, statuses: string): Command {
  command
    .optionsGroup('Filter:')
    .option('--status <list>', statuses)
    .option('--queue <name>', 'the queue')
    .option('--vendor <name>', "the queue's vendor; by default its kind of destination")
    .option('--cause-id, --cause <id>', 'a cause, from "reprise dlq causes"')
    .option('-q, --search <text>', 'exactly an id, message_id, anonymous_id, user_id or other search key')
    .option('--step <name>', 'the step that failed')
    .option('--error-code <code>', 'delivery_failed, permanent, timeout, expired or crash_loop')
    .option('--reason <reason>', 'exhausted, permanent, expired or crash_loop')
    .option('--event-name <name>', "the payload's event")
    .option('--event-type <type>', "the payload's type")
    .option('--pipeline-id, --pipeline <id>', 'the pipeline that it came through')
    .option('--integration-id, --integration <id>', 'another name for --queue')
    .option('--replay-id, --replay <id>', 'the bulk replay that last took it')
    .option('--ever-in-replay <id>', 'a bulk replay that took it, whatever has taken it since')
    .option('--ever-in-audit <id>', 'the audit record of an action that took it, whatever has taken it since')
    .option('--audit-id, --audit <id>', 'the audit record of an action that took it')
    .option('--running', 'only those with an attempt in flight')
    .option('--no-running', 'only those with none');
  return addTimeFlags(addContentFlags(addPlacementFlags(command))).option(
    '--time-field <field>',
    'last_failed_at (default) or first_failed_at',
  );
}
