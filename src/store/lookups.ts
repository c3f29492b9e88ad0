import type { Sql } from 'sql-template-tag';
import type { Value } from './statement.ts';

// A queue's tables can fill up in a moment, while PostgreSQL's statistics still say that they are empty. With a plain
// `=`, its planner then reads a whole table for each row that it needs. So shared SQL writes a condition that must use
// an index with one of the functions below, and each driver renders it in the form that its database needs.
//
// The arguments become part of the SQL text. They must be column names written in the source, never a user's values.

/** A condition that finds rows through the index on `column`. It is placed in an SQL template like a value. */
export class Lookup {
  /** The name of the function that made it. */
  readonly kind: 'equalsColumn' | 'equalsInput' | 'inInput';
  readonly column: string;
  /** The column that holds the values to look for. */
  readonly source: string;

  constructor(kind: Lookup['kind'], column: string, source: string) {
    this.kind = kind;
    this.column = column;
    this.source = source;
  }
}

/** The condition that the indexed `column` equals a column of another table. */
export function equalsColumn(column: string, otherColumn: string): Lookup {
  return new Lookup('equalsColumn', column, otherColumn);
}

/** The condition that the indexed `column` equals a column of the statement's input, in a join with that input. */
export function equalsInput(column: string, inputColumn: string): Lookup {
  return new Lookup('equalsInput', column, inputColumn);
}

/** The condition that the indexed `column` has one of the values in a column of the statement's input. */
export function inInput(column: string, inputColumn: string): Lookup {
  return new Lookup('inInput', column, inputColumn);
}

/** How one database writes the parts of a template that are not plain text. */
export interface Syntax {
  /** The placeholder for a parameter. The first parameter has the number 1. */
  parameter(number: number): string;
  lookup(lookup: Lookup): string;
}

/** Turns a template into SQL text and its parameters. Every value that is not a `Lookup` becomes a parameter. */
export function render({ strings, values: parts }: Sql, syntax: Syntax): { text: string; values: Value[] } {
  const values: Value[] = [];
  let text = strings[0] as string;
  for (let index = 0; index < parts.length; index++) {
    const part = parts[index];
    text += part instanceof Lookup ? syntax.lookup(part) : syntax.parameter(values.push(part as Value));
    text += strings[index + 1];
  }
  return { text, values };
}
