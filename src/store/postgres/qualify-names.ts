/**
 * The start of the name of one of Reprise's tables or functions. Two other things can start in the same way, and are
 * left alone: the name in `create index`, which may not have a schema, and the schema's own name, which is in quotes.
 */
const NAME_START = /(?<!index |")\breprise_/g;

/**
 * Puts the schema in front of each name that starts with `reprise_`. Users' values are parameters and are never in the
 * text, so only names can match. Shared SQL must not use that prefix for anything else, such as an alias.
 *
 * Setting `search_path` cannot replace this step:
 * - A setting for the session is lost behind PgBouncer, which may run each transaction in another session.
 * - A setting for the transaction would change how a caller's own queries find their tables, when a job is added
 *   inside the caller's transaction.
 * - The trigger functions of released migrations name tables in their bodies. A body runs with the search path of
 *   whichever session fires the trigger, so the schema has to be part of the stored text.
 */
export function qualifyNames(text: string, schema: string): string {
  return text.replace(NAME_START, `"${schema}".$&`);
}
