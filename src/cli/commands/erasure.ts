import type { Command } from 'commander';
import { addFilterFlags, defineApiCommand } from './shared-flags.ts';

/** `reprise erase` */
export function addEraseCommand(program: Command): void {
  const erase = program
    .command('erase')
    .description("delete a person's jobs in every status, and their traces, for good");
  defineApiCommand(
    addFilterFlags(erase, 'statuses, separated by commas (default: all, also queued and succeeded)')
      .optionsGroup('Options:')
      .option('--dry-run', 'only count')
      .option('-y, --yes', 'do not ask'),
    ['erase -q user_42 --dry-run', 'erase --where customer.email=someone@shop.example'],
    async () => (await import('../actions/erasure/erase.ts')).erase,
  );
}
