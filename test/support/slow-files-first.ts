import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Files that take long for their size, by which Vitest guesses when it has no earlier run to go by. */
const SLOW = /\/test\/(model|sqlite|postgres|e2e|demo|chaos|jobs|panel)\//;

/** Starts the slow files first, so that the run does not end with one worker busy and the rest idle. */
export class SlowFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
