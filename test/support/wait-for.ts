import { vi } from 'vitest';

/** Repeats an assertion until it holds. For real processes and sockets, where no event can be awaited. */
export function waitFor<Result>(check: () => Result | Promise<Result>, timeout = 30_000): Promise<Result> {
  // Most checks query a database or a browser, and take CPU from the work that they wait for.
  return vi.waitFor(check, { timeout, interval: 60 });
}
