import type { Command } from 'commander';
import { addPageFlags, defineApiCommand, parseNumber } from './shared-flags.ts';

const load = (): Promise<typeof import('../actions/notifications/channels.ts')> =>
  import('../actions/notifications/channels.ts');

/** `reprise channels …` and `reprise notifications` */
export function addNotificationCommands(program: Command): void {
  const channels = program.command('channels').description('see and test the channels that notifications go to');
  defineApiCommand(
    channels.command('list', { isDefault: true }).description('list the channels, and the events that each takes'),
    ['channels'],
    async () => (await load()).listChannels,
  );
  defineApiCommand(
    channels
      .command('test')
      .description('send a test message; fails unless it was sent')
      .argument('<name>', "the channel's name")
      .option('--wait <seconds>', 'how long to wait for the outcome', parseNumber, 15),
    ['channels test ops'],
    async () => (await load()).testChannel,
  );
  defineApiCommand(
    addPageFlags(
      program
        .command('notifications')
        .description('list what was sent or failed, the latest first')
        .option('--channel <name>', 'only this channel'),
    ),
    ['notifications', 'notifications --channel ops'],
    async () => (await import('../actions/notifications/notifications.ts')).listNotifications,
  );
}
