import { type Command, Option } from 'commander';
import { addPageFlags, defineApiCommand, parseNumber } from './shared-flags.ts';

const read = (): Promise<typeof import('../actions/schedules/read-schedules.ts')> =>
  import('../actions/schedules/read-schedules.ts');
const change = (): Promise<typeof import('../actions/schedules/change-schedules.ts')> =>
  import('../actions/schedules/change-schedules.ts');

const CONTROLS = {
  pause: "stop a schedule's ticks",
  resume: 'undo a pause or a suspension, from the next tick on',
  run: 'add a run now, unless one is unfinished',
} as const;

/** `reprise schedules …` */
export function addScheduleCommands(program: Command): void {
  const schedules = program.command('schedules').description('see, change, pause and run schedules');
  const named = (name: string, description: string): Command =>
    schedules.command(name).description(description).argument('<name>', "the schedule's name");
  defineApiCommand(
    schedules
      .command('list', { isDefault: true })
      .description('list the schedules, with their next and latest runs')
      .option('--status <status>', 'active, paused or suspended'),
    ['schedules', 'schedules --status suspended'],
    async () => (await read()).list,
  );
  defineApiCommand(
    named('show', "show a schedule's options, next runs and payload"),
    ['schedules show nightly'],
    async () => (await read()).show,
  );
  defineApiCommand(
    addPageFlags(named('history', 'list each attempt and each skip, the latest run first')),
    ['schedules history nightly'],
    async () => (await read()).history,
  );
  defineApiCommand(
    addScheduleFlags(named('create', 'make a schedule'), true),
    [
      'schedules create nightly --queue imports --cron "30 2 * * *" --timezone Europe/Berlin',
      `schedules create sync --queue crm --cron "*/5 * * * *" --retries 0 --payload '{"full":false}' --notify ops`,
    ],
    async () => (await change()).create,
  );
  defineApiCommand(
    addScheduleFlags(named('update', 'change the options that are given'), false),
    ['schedules update nightly --retries 1', 'schedules update nightly --notify-by-event'],
    async () => (await change()).update,
  );
  defineApiCommand(
    named('delete', 'delete a schedule; the jobs of its runs stay').option('-y, --yes', 'do not ask'),
    ['schedules delete nightly'],
    async () => (await change()).remove,
  );
  for (const name of Object.keys(CONTROLS) as (keyof typeof CONTROLS)[])
    defineApiCommand(named(name, CONTROLS[name]), [`schedules ${name} nightly`], async () => (await change())[name]);
}

function addScheduleFlags(command: Command, isNew: boolean): Command {
  const usually = (value: string): string => (isNew ? ` (default: ${value})` : '');
  const collect = (name: string, earlier?: string[]): string[] => [...(earlier ?? []), name];
  return command
    .addOption(
      new Option('--queue <name>', 'the queue or workflow that each run is a job of').makeOptionMandatory(isNew),
    )
    .addOption(
      new Option('--cron <cron>', 'five fields in quotes, or six with seconds first').makeOptionMandatory(isNew),
    )
    .option('--timezone <zone>', `such as Europe/Berlin${usually('UTC')}`)
    .option('--payload <json>', `each run's payload${usually('{}')}`)
    .addOption(
      new Option('--payload-file <file>', 'the payload, from a file; - is standard input').conflicts('payload'),
    )
    .option('--retries <count>', `0 to 3, after about 1, 5 and 15 minutes${usually('3')}`, parseNumber)
    .option('--suspend-after <count>', `failed runs in a row that suspend it; 0 is never${usually('5')}`, parseNumber)
    .option('--notify <channel>', 'notify this channel; repeat the flag for more channels', collect)
    .addOption(new Option('--notify-nobody', 'notify no channel').conflicts(['notify', 'notifyByEvent']))
    .addOption(
      new Option(
        '--notify-by-event',
        `notify the channels that subscribe to each event${isNew ? ' (default)' : ''}`,
      ).conflicts('notify'),
    );
}
