import type { Syntax } from '../lookups.ts';

/**
 * PostgreSQL's syntax. A lookup compares its column with an array. The planner cannot use a hash join or a merge join
 * for such a comparison, so it uses the index even when its statistics are out of date.
 */
export const postgresSyntax: Syntax = {
  parameter: (number) => `$${number}`,
  lookup({ kind, column, source }) {
    switch (kind) {
      case 'equalsColumn':
        return `${column} = any(array[${source}])`;
      case 'equalsInput':
        return `${column} = any(array[input.${source}])`;
      case 'inInput':
        return `${column} = any(array(select ${source} from input))`;
    }
  },
};
