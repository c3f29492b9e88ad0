#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { RepriseError } from '../core/reprise-error.ts';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const program = new Command('reprise').description('A retry queue and dead-letter queue.').version(version);

// Each command is loaded when it is run, so that --help does not wait for the engine.
program
  .command('serve')
  .description('run the HTTP API and deliver the queues of a configuration file')
  .option('--config <file>', 'the configuration file (default: reprise.yaml)')
  .option('--database <file>', 'the SQLite file (REPRISE_DATABASE; default: reprise.db)')
  .option('--host <address>', 'the address to listen on (REPRISE_HOST; default: 127.0.0.1)')
  .option('--port <number>', 'the port; 0 takes a free one (REPRISE_PORT; default: 7373)')
  .option('--log-level <level>', 'debug, info, warn, error or silent (REPRISE_LOG_LEVEL; default: info)')
  .action(async (flags) => (await import('./serve.ts')).serve(flags));

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof RepriseError ? `reprise: ${error.message}` : error);
  process.exitCode = 1;
}
