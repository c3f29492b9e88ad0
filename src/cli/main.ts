#!/usr/bin/env node
import module from 'node:module';
import { Command } from 'commander';
import { addAccessCommands } from './commands/access.ts';
import { addDlqCommands } from './commands/dlq.ts';
import { addEraseCommand } from './commands/erasure.ts';
import { addJobCommands } from './commands/jobs.ts';
import { addNotificationCommands } from './commands/notifications.ts';
import { addQueueCommands } from './commands/queues.ts';
import { addReplayCommands } from './commands/replays.ts';
import { addScheduleCommands } from './commands/schedules.ts';
import { addSetupCommands } from './commands/setup.ts';
import { addConnectionFlags, addExamples } from './commands/shared-flags.ts';
import { runProgram } from './run-program.ts';

// From version 22, Node can keep compiled code for the next command.
(module as { enableCompileCache?(): void }).enableCompileCache?.();

const { version } = module.createRequire(import.meta.url)('../../package.json') as { version: string };

const program = new Command('reprise')
  .description('A retry queue and dead-letter queue.')
  .version(version)
  .enablePositionalOptions()
  .showHelpAfterError('Add --help for the flags, and examples.');
addExamples(addConnectionFlags(program), [
  'status',
  'dlq causes',
  'dlq replay --queue orders --since 2h',
  'dlq replay --help',
]);

// These calls only declare the commands. Each command imports its code when it runs, which keeps the start fast.
program.commandsGroup('Set up and run:');
addSetupCommands(program);

program.commandsGroup('Operate:');
addJobCommands(program);
addDlqCommands(program);
addReplayCommands(program);
addQueueCommands(program);
addScheduleCommands(program);
addNotificationCommands(program);
addAccessCommands(program);
addEraseCommand(program);
program.helpCommand('help [command]', 'explain a command');

await runProgram(program);
