import type { Command } from 'commander';
import { defineApiCommand } from './shared-flags.ts';

const COMMANDS = [
  { name: 'list', named: false, description: 'list the queues, with their state and counts' },
  { name: 'show', named: true, description: "show a queue's policy, breaker, counts, groups and blocked order keys" },
  { name: 'pause', named: true, description: "stop every process from starting a queue's jobs, or one group's" },
  { name: 'resume', named: true, description: 'undo a pause' },
  { name: 'workers', named: false, description: 'list the live processes that run jobs' },
] as const;

/** `reprise queues …` */
export function addQueueCommands(program: Command): void {
  const queues = program.command('queues').description('see, pause, resume and delete queues, and see their workers');
  for (const { name, named, description } of COMMANDS) {
    const command = queues.command(name, { isDefault: name === 'list' }).description(description);
    if (name === 'pause' || name === 'resume')
      command.option('--group <group>', 'only this group').option('--ungrouped', 'only the jobs that have no group');
    defineApiCommand(
      named ? command.argument('<queue>', 'the queue') : command,
      [`queues ${name}${named ? ' orders' : ''}`],
      async () => (await import('../actions/queues/queues.ts'))[name],
    );
  }
  defineApiCommand(
    queues
      .command('delete')
      .description('delete a queue that has only finished jobs, and those jobs')
      .argument('<queue>', 'the queue')
      .option('-y, --yes', 'do not ask'),
    ['queues delete orders'],
    async () => (await import('../actions/queues/delete-queue.ts')).deleteQueue,
  );
}
