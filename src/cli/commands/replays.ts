import type { Command } from 'commander';
import { addPageFlags, defineApiCommand } from './shared-flags.ts';

const READINGS = {
  show: "show a replay's progress, and the verdict on each cause",
  watch: 'follow a replay to its end; fails unless all that it sent was resolved',
} as const;

const CONTROLS = {
  pause: 'stop a replay from sending more',
  resume: 'undo a pause',
  cancel: 'end a replay, and make its unsent entries pending again',
};

const load = (): Promise<typeof import('../actions/replays/replays.ts')> => import('../actions/replays/replays.ts');

/** `reprise replays …` */
export function addReplayCommands(program: Command): void {
  const replays = program.command('replays').description('follow and control bulk replays');
  defineApiCommand(
    addPageFlags(replays.command('list', { isDefault: true }).description('list bulk replays, the latest first')),
    ['replays'],
    async () => (await load()).list,
  );
  for (const [name, description] of Object.entries({ ...READINGS, ...CONTROLS })) {
    const command = replays.command(name).description(description).argument('<id>', "the replay's id");
    defineApiCommand(command, [`replays ${name} replay_7`], async () => {
      const actions = await load();
      if (name in READINGS) return actions[name as keyof typeof READINGS];
      return (client, flags, id) => actions.control(client, flags, name, id);
    });
  }
}
