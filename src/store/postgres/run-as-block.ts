import { RepriseError } from '../../core/reprise-error.ts';
import { Conflict } from '../driver.ts';
import type { Row } from '../statement.ts';
import { notATransaction, onAnotherDatabase } from './transaction-refusals.ts';
import { CONFLICT, type Query } from './translate.ts';

/** A caller's transaction that takes one statement at a time, as an ORM's does. */
export interface Queryable {
  query(sql: string, params: string[]): unknown;
}

/** A query, and the value that it must give on Reprise's own database. */
interface DatabaseCheck {
  readonly text: string;
  readonly expected: unknown;
}

interface Answer {
  readonly call: number;
  readonly outcome: 'done' | 'conflict' | 'another_database';
  readonly results: Row[][];
}

/** Some libraries parse any text that looks like JSON. An answer starts with this word, so that they leave it alone. */
const ANSWER = 'answer ';

/**
 * The numbers of the settings that calls are using. Calls that overlap may be in one transaction, so each needs its own
 * setting. The numbers are used again, because a connection remembers the name of every setting.
 */
const settingsInUse = new Set<number>();
let calls = 0;

/**
 * Runs the queries as one statement, a DO block. If they were sent one by one, the caller's commit or rollback could
 * come between two of them, and leave half of a job in the database.
 *
 * A DO block has no parameters and no result, so both pass through a setting that lasts for the transaction. Outside a
 * transaction the setting is gone before the block runs, and the block does nothing.
 */
export async function runAsBlock(
  transaction: Queryable,
  queries: readonly Query[],
  check: DatabaseCheck,
): Promise<Row[][]> {
  const call = ++calls;
  const request = JSON.stringify({ call, check, queries: queries.map(toTemplate) });
  let number = 0;
  while (settingsInUse.has(number)) number++;
  settingsInUse.add(number);
  try {
    const setting = `'reprise.call_${number}'`;
    await transaction.query(`select set_config(${setting}, $1, true) is null as unused`, [request]);
    await transaction.query(blockFor(setting), []);
    const reply = await transaction.query(
      `select case when starts_with(value, '${ANSWER}') then value end as answer
      from current_setting(${setting}, true) as value`,
      [],
    );
    const answer = readAnswer(reply);
    if (answer?.call !== call) throw notATransaction();
    if (answer.outcome === 'another_database') throw onAnotherDatabase();
    if (answer.outcome === 'conflict') throw new Conflict('A row has changed');
    return answer.results;
  } finally {
    settingsInUse.delete(number);
  }
}

/** A query as a template for PostgreSQL's `format`, which quotes each value on the server. */
function toTemplate({ text, values }: Query): { template: string; values: Query['values'] } {
  return { template: text.replaceAll('%', '%%').replace(/\$(\d+)/g, '%$1$$L'), values };
}

/**
 * A conflict is an answer and not an error, because some libraries fail a transaction after any error. Other errors are
 * raised again without their context, which would put payloads in the server's log.
 */
function blockFor(setting: string): string {
  return `do $block$
  declare
    given text := current_setting(${setting}, true);
    request json;
    query json;
    statement text;
    installation text;
    one record;
    list json[];
    results json[] := '{}';
    outcome text := 'another_database';
  begin
    if given is null or not starts_with(given, '{') then return; end if;
    request := given::json;
    begin
      execute request -> 'check' ->> 'text' into installation;
    exception when undefined_table then null;
    end;
    if installation = request -> 'check' ->> 'expected' then
      begin
        for query in select json_array_elements(request -> 'queries') loop
          statement := format(query ->> 'template', variadic array(select json_array_elements_text(query -> 'values')));
          list := '{}';
          begin
            for one in execute statement loop list := list || to_json(one); end loop;
          exception when invalid_cursor_definition then execute statement;
          end;
          results := results || to_json(list);
        end loop;
        outcome := 'done';
      exception when others then
        if strpos(sqlerrm, '${CONFLICT}') = 0 then raise exception using errcode = sqlstate, message = sqlerrm; end if;
        outcome := 'conflict';
      end;
    end if;
    perform set_config(${setting},
      '${ANSWER}' || json_build_object('call', request -> 'call', 'outcome', outcome, 'results', results), true);
  end $block$`;
}

function readAnswer(reply: unknown): Answer | null {
  const rows: unknown = Array.isArray(reply) ? reply : Object(reply).rows;
  if (!Array.isArray(rows) || rows.length !== 1)
    throw new RepriseError('invalid_input', "transaction's query(sql, params) must give the rows, or { rows }.");
  const [text] = Object.values(Object(rows[0]));
  return typeof text === 'string' ? JSON.parse(text.slice(ANSWER.length)) : null;
}
