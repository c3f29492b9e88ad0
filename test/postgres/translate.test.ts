import sql, { raw } from 'sql-template-tag';
import { expect, it } from 'vitest';
import { equalsColumn, equalsInput, inInput, Lookup } from '../../src/store/lookups.ts';
import { translate } from '../../src/store/postgres/translate.ts';
import { packStatement } from '../../src/store/sqlite/protocol.ts';
import { idInput, inputOf, insertInput, integer } from '../../src/store/statement.ts';

it('renders lookups for each database, and numbers only the parameters', () => {
  const statement = { sql: sql`${1} ${equalsColumn('a.id', 'b.id')} ${inInput('job_id', 'id')} ${2}` };
  expect(translate(statement, 's')).toMatchObject({
    text: '$1 a.id = any(array[b.id]) job_id = any(array(select id from input)) $2',
    values: ['1', '2'],
  });
  expect(packStatement(statement)).toMatchObject({
    text: '? a.id == b.id job_id in (select id from input) ?',
    values: [1, 2],
  });
});

it('keeps a value out of the text, even one that looks like a lookup or a table', () => {
  const lookalike = JSON.parse(JSON.stringify(new Lookup('equalsColumn', 'a', 'b')));
  const statement = { sql: sql`select ${lookalike}, ${'reprise_jobs'}` };
  expect(translate(statement, 's').text).toBe('select $1, $2');
  expect(packStatement(statement).text).toBe('select ?, ?');
});

it('sends a column of equal values as one parameter, unless rows are looked up by it', () => {
  const input = inputOf([1, 2], { id: integer((id) => id), at: integer(() => 5), attempts: integer(() => 7) });
  const { values } = translate({ input, sql: sql`${equalsInput('t.attempts', 'attempts')}` }, 's');
  expect(values).toEqual([expect.any(Buffer), '5', expect.any(Buffer)]);
});

it('keeps a statement prepared only if it is marked as reusable', () => {
  const insert = insertInput('reprise_jobs', idInput([1]));
  expect(translate(insert, 's').reusable).toBe(true);
  expect(translate({ sql: insert.sql, input: insert.input }, 's').reusable).toBeFalsy();
});

it('puts the schema before tables, but not before a new index or the name of the schema', () => {
  const text = 'create schema "reprise_a"; create index reprise_jobs_id on reprise_jobs (id)';
  expect(translate({ sql: raw(text) }, 'reprise_a').text).toBe(
    'create schema "reprise_a"; create index reprise_jobs_id on "reprise_a".reprise_jobs (id)',
  );
});
