#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { RepriseError } from '../core/reprise-error.ts';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const program = new Command('reprise').description('A retry queue and dead-letter queue.').version(version);

// Each command is loaded when it is run, so that --help does not wait for the engine.
program
  .command('serve')
  .description('run the HTTP API and deliver the queues of a configuration file')
  .option('--config <file>', 'the configuration file (default: reprise.yaml)')
  .option('--database <file|url>', 'a SQLite file or a postgres:// URL (REPRISE_DATABASE; default: reprise.db)')
  .option('--schema <name>', 'the PostgreSQL schema (REPRISE_SCHEMA; default: reprise)')
  .option('--host <address>', 'the address to listen on (REPRISE_HOST; default: 127.0.0.1)')
  .option('--port <number>', 'the port; 0 takes a free one (REPRISE_PORT; default: 7373)')
  .option('--log-level <level>', 'debug, info, warn, error or silent (REPRISE_LOG_LEVEL; default: info)')
  .option('--no-workers', 'serve the API, and run no jobs')
  .option('--no-http', 'run jobs, and open no port')
  .action(async (flags) => (await import('./serve.ts')).serve(flags));

program
  .command('demo')
  .description('see the panel at work, on a temporary database with traffic that fails')
  .option('--port <number>', 'the port; 0 takes a free one (default: 7373)')
  .action(async (flags) => (await import('../demo/run-demo.ts')).runDemo(flags));

const db = program.command('db').description('copy or back up a database');
db.command('copy')
  .description('move a stopped installation, whole, from SQLite to PostgreSQL')
  .requiredOption('--from <file>', 'the SQLite file')
  .requiredOption('--to <url>', 'a postgres:// URL; PGPASSWORD can hold its password')
  .option('--schema <name>', 'the PostgreSQL schema (default: reprise)')
  .action(async (flags) => (await import('./db.ts')).copy(flags));
db.command('backup')
  .description('write a consistent copy of a SQLite file, which may be in use')
  .addOption(new Option('--from <file>', 'the SQLite file').env('REPRISE_DATABASE').default('reprise.db'))
  .requiredOption('--to <file>', 'the copy, which must not exist yet')
  .action(async (flags) => (await import('./db.ts')).backup(flags));

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof RepriseError ? `reprise: ${error.message}` : error);
  process.exitCode = 1;
}
