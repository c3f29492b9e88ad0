import type { Command } from 'commander';
import { RepriseError } from '../core/reprise-error.ts';
import { Failure, misuse, toFailure } from './failure.ts';
import { note, print } from './terminal/output.ts';

const INTERRUPTED = 130;

/** Runs the command that the arguments name, and turns whatever it throws into words and an exit code. */
export async function runProgram(program: Command): Promise<void> {
  // Each write hears of its own failure. Unheard, a reader that has gone would end the process with a stack trace.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  let json = false;
  program.hook('preAction', (_, command) => {
    handDownFlags(program, command);
    // An export's standard output is the export.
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
function handDownFlags(program: Command, command: Command): void {
  for (const [name, value] of Object.entries(program.opts())) {
    if (!command.options.some((option) => option.attributeName() === name))
      throw misuse(`${command.name()} does not take --${name}.`);
    command.setOptionValue(name, command.getOptionValue(name) ?? value);
  }
}
