import { RepriseError } from '../../core/reprise-error.ts';
import { BUNDLER_ADVICE } from '../bundler-advice.ts';

/** The path of the file that a database thread runs. A bundle does not hold it, so it must be in the installed package. */
export function findThreadProgram(): string {
  try {
    // Bundlers rewrite `resolve` to give an id of their own, if they see `createRequire` imported.
    return process
      .getBuiltinModule('node:module')
      .createRequire(import.meta.url)
      .resolve('#sqlite-thread');
  } catch (cause) {
    throw new RepriseError(
      'cannot_open',
      `SQLite needs files of the installed package, which this bundle cannot find. ${BUNDLER_ADVICE}`,
      { cause },
    );
  }
}

/**
 * This is never called. Its import makes tools that copy only imported files, such as Next.js's standalone output,
 * include the thread's program.
 */
export const importThreadProgram = (): Promise<unknown> => import('./thread-main.ts');
