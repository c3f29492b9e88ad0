import { vi } from 'vitest';
import { ClaimSizer } from '../../src/engine/jobs/claim-sizer.ts';

/** Makes workers size their claims as if each handler took this long, so that the machine's speed does not decide it. */
export function assumeHandlersTake(durationMs: number) {
  const { observe } = ClaimSizer.prototype;
  vi.spyOn(ClaimSizer.prototype, 'observe').mockImplementation(function (this: ClaimSizer) {
    observe.call(this, durationMs);
  });
}
