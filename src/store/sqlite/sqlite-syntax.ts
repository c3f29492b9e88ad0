import type { Syntax } from '../lookups.ts';

/** The syntax of SQLite and D1. Their planner uses the index for an ordinary comparison. */
export const sqliteSyntax: Syntax = {
  parameter: () => '?',
  lookup({ kind, column, source }) {
    switch (kind) {
      case 'equalsColumn':
        return `${column} == ${source}`;
      case 'equalsInput':
        return `${column} == input.${source}`;
      case 'inInput':
        return `${column} in (select ${source} from input)`;
    }
  },
};
