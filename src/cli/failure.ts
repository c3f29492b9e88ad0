import { reasonOfWriteError } from '../server/write-standard.ts';

/** Why a command could not do all that it was asked, in words for the person who ran it. */
export class Failure extends Error {
  override readonly name: string = 'Failure';
  /** The API's error code, or one of the command line's own. */
  readonly code: string;
  /** Facts for a script, which `--json` prints beside the error. */
  readonly details: Readonly<Record<string, unknown>>;

  constructor(code: string, message: string, details: Record<string, unknown> = {}) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

/** The failure for flags or arguments that are invalid, or that cannot be used together. */
export function misuse(message: string): Failure {
  return new Failure('invalid_input', message);
}

/** The failure that Ctrl-C causes. */
export function interruption(): Failure {
  return new Failure('interrupted', 'Interrupted.');
}

/** Converts any thrown value to a `Failure`. */
export function toFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const { name, code, message, details } = Object(error);
  if (['AbortError', 'AbortPromptError', 'ExitPromptError'].includes(name)) return interruption();
  return new Failure(name === 'RepriseError' ? code : 'failed', String(message ?? error), details);
}

/** Adds to an error's message a description of what the command had done before the error. */
export function withProgress(error: unknown, progress: string, facts: Record<string, unknown> = {}): Failure {
  const { code, message, details } = toFailure(error);
  return new Failure(code, `${message}\n${progress}`, { ...details, ...facts });
}

/** Whether the server may have carried out a request even though it failed with this error. */
export function mayHaveTakenEffect(error: unknown): boolean {
  return ['no_answer', 'bad_answer', 'unavailable', 'internal'].includes(toFailure(error).code);
}

/** A failure to read or write a file. */
export function fileFailure(verb: 'read' | 'write', path: string, error: unknown): Failure {
  const { syscall, code = '' } = error as NodeJS.ErrnoException;
  if (syscall === undefined) return toFailure(error);
  const known: Record<string, string> = {
    ENOENT: verb === 'read' ? 'there is no such file' : 'its folder does not exist',
    EISDIR: 'it is a folder',
    EACCES: 'permission is denied',
  };
  return new Failure(
    'cannot_open',
    `Cannot ${verb} ${path}: ${known[code] ?? reasonOfWriteError(error as NodeJS.ErrnoException)}.`,
  );
}
