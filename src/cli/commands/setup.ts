import { type Command, Option } from 'commander';
import { addExamples } from './shared-flags.ts';
import { addWorkCommand } from './work.ts';

/** `reprise init`, `reprise serve`, `reprise work`, `reprise config check`, `reprise db …` and `reprise demo` */
export function addSetupCommands(program: Command): void {
  const init = addDatabaseFlags(program.command('init'))
    .description('write a starter reprise.yaml, and create the database')
    .option('--json', 'print JSON')
    .action(async (flags) => (await import('../actions/setup/init.ts')).init(flags));
  addExamples(init, ['init', 'init --database postgres://reprise@localhost/shop']);

  addDatabaseFlags(program.command('serve'))
    .description('run the HTTP API and deliver the queues of a configuration file')
    .option('--host <address>', 'the address to listen on (REPRISE_HOST; default: 127.0.0.1)')
    .option('--port <number>', 'the port; 0 takes a free one (REPRISE_PORT; default: 7373)')
    .option('--log-level <level>', 'debug, info, warn, error or silent (REPRISE_LOG_LEVEL; default: info)')
    .option('--no-workers', 'serve the API, and run no jobs')
    .option('--no-http', 'run jobs, and serve neither the API nor the panel')
    .option('--health-port <number>', 'a port for /healthz and /readyz alone, as with --no-http (REPRISE_HEALTH_PORT)')
    .action(async (flags) => (await import('../actions/setup/serve.ts')).serve(flags));

  addWorkCommand(program);

  const check = program
    .command('config')
    .description('check a configuration file')
    .command('check')
    .description('say whether serve would accept the file and these variables')
    .argument('[file]', 'the configuration file (default: reprise.yaml)')
    .option('--config <file>', 'the same as the argument')
    .option('--json', 'print JSON')
    .action(async (file, flags) => (await import('../actions/setup/check-config.ts')).checkConfig(flags, file));
  addExamples(check, ['config check', 'config check deploy/reprise.yaml']);

  const db = program.command('db').description('copy or back up a database');
  db.command('copy')
    .description('move a stopped installation, whole, from SQLite to PostgreSQL')
    .requiredOption('--from <file>', 'the SQLite file')
    .requiredOption('--to <url>', 'a postgres:// URL; PGPASSWORD can hold its password')
    .option('--schema <name>', 'the PostgreSQL schema (default: reprise)')
    .action(async (flags) => (await import('../actions/setup/db.ts')).copy(flags));
  db.command('backup')
    .description('write a consistent copy of a SQLite file, which may be in use')
    .addOption(new Option('--from <file>', 'the SQLite file').env('REPRISE_DATABASE').default('reprise.db'))
    .requiredOption('--to <file>', 'the copy, which must not exist yet')
    .action(async (flags) => (await import('../actions/setup/db.ts')).backup(flags));

  program
    .command('demo')
    .description('see the panel at work, on a temporary database with traffic that fails')
    .option('--port <number>', 'the port; 0 takes a free one (default: 7373)')
    .action(async (flags) => (await import('../../demo/run-demo.ts')).runDemo(flags));
}

function addDatabaseFlags(command: Command): Command {
  return command
    .option('--config <file>', 'the configuration file (default: reprise.yaml)')
    .option('--database <file|url>', 'a SQLite file or a postgres:// URL (REPRISE_DATABASE; default: reprise.db)')
    .option('--schema <name>', 'the PostgreSQL schema (REPRISE_SCHEMA; default: reprise)');
}
