import type { Command } from 'commander';
import { RepriseError } from '../core/reprise-error.ts';
import { Failure, misuse, toFailure } from './failure.ts';
import { note, print } from './terminal/output.ts';

const INTERRUPTED = 130;

/** Runs the command that the arguments name, and turns any error into a message and an exit code. */
export async function runProgram(program: Command): Promise<void> {
  // Each write handles its error in its own callback. Without a listener here, a closed pipe would also crash the
  // process with a stack trace.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  let json = false;
  program.hook('preAction', (_, command) => {
    inheritGlobalFlags(program, command);
    // Do not print an error as JSON when an export is going to standard output, because it would be mixed into the
    // data.
    json = command.opts().json && (command.name() !== 'export' || (command.opts().output ?? '-') !== '-');
  });
  try {
    await program.parseAsync();
  } catch (error) {
    const { code, message, details } = toFailure(error);
    const isExplained = error instanceof Failure || error instanceof RepriseError || code === 'interrupted';
    note(`reprise: ${isExplained ? message : ((error as Error).stack ?? message)}`);
    process.exitCode = code === 'interrupted' ? INTERRUPTED : 1;
    if (json) await print(JSON.stringify({ error: { code, message }, ...details })).catch(() => {});
  }
}

/** Lets `--url` and the like come before the command, as they do in an alias. */
function inheritGlobalFlags(program: Command, command: Command): void {
  for (const [name, value] of Object.entries(program.opts())) {
    if (!command.options.some((option) => option.attributeName() === name))
      throw misuse(`${command.name()} does not take --${name}.`);
    command.setOptionValue(name, command.getOptionValue(name) ?? value);
  }
}
