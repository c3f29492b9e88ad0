import type { Command } from 'commander';
import { addExamples, parseNumber } from './shared-flags.ts';

/** `reprise work` */
export function addWorkCommand(program: Command): void {
  const work = program
    .command('work')
    .description('run a command for each job of a pull queue, with the payload on its standard input')
    .usage('[options] <queue> -- <command...>')
    .argument('<queue>', 'a queue with pull: true')
    .argument('<command...>', 'the program and its arguments, which no shell reads')
    .option('--url <url>', 'the server, with a token of the role worker in REPRISE_TOKEN (REPRISE_URL)')
    .option('--concurrency <count>', 'how many commands run at once (default: 1)', parseNumber)
    .option('--permanent-exit-codes <list>', 'exit codes that skip the retries, with commas')
    .option('--grace <duration>', 'how long running commands may go on after a stop signal (default: 30s)')
    .option('--json', 'print a line of JSON for each attempt')
    .action(async (queue, argv, flags) => (await import('../actions/pull/work.ts')).work(queue, argv, flags));
  addExamples(work, [
    'work thumbnails --url https://reprise.example.com -- ./resize.sh',
    'work thumbnails --concurrency 4 --permanent-exit-codes 65 -- python3 resize.py',
  ]);
}
