import { PermanentError } from '../../src/index.ts';
import type { TestReprise } from '../../src/testing/index.ts';

/**
 * 16 dead letters in a replay with 4 canaries, which has yet to send any. Ten failed in the step `send`, and will now
 * succeed. Six failed in `render`, and will again. `suffix` goes on the end of every stored name and message.
 */
export async function seedIncident(reprise: TestReprise, suffix = '') {
  const name = `invoices${suffix}`;
  const invoices = reprise.queue<number>(name);
  let keyExpired = true;
  const failIf = (broken: boolean, message: string) => () => {
    if (broken) throw new PermanentError(message + suffix);
  };
  invoices.work(async ({ payload, step }) => {
    await step(`render${suffix}`, failIf(payload < 6, 'No postcode'));
    await step(`send${suffix}`, failIf(keyExpired, 'The key has expired'));
  });
  await invoices.addMany(Array(16).keys());
  await reprise.drain();
  keyExpired = false;
  const request = { filter: { queue: name }, confirmCount: 16, canary: 4 };
  const { replayId } = await reprise.dlq.as(`user:on-call${suffix}`).replayMatching(request);
  return { queue: name, replayId: replayId as string };
}
