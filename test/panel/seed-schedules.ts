import { PermanentError } from '../../src/index.ts';
import type { TestReprise } from '../../src/testing/index.ts';
import { startReceiver } from '../support/receiver.ts';

/**
 * Two channels, of which `chat` refuses, and a schedule from code that is suspended. Its first run failed four times,
 * while ticks were skipped, and its second failed for good. `suffix` goes on the end of every stored name and message.
 */
export async function seedSchedules(reprise: TestReprise, suffix = '') {
  const receiver = await startReceiver((response, { path }) => response.writeHead(path === '/chat' ? 503 : 200).end());
  reprise.channel(`ops${suffix}`, { webhook: { url: receiver.url }, events: ['run_failed', 'schedule_suspended'] });
  reprise.channel(`chat${suffix}`, { slack: { url: `${receiver.url}/chat` }, events: ['schedule_suspended'] });
  const [name, queue] = [`sync${suffix}`, `imports${suffix}`];
  let attempts = 0;
  reprise.queue(queue).work(({ step }) =>
    step(`fetch${suffix}`, () => {
      throw new (++attempts > 4 ? PermanentError : Error)(`No file${suffix}`);
    }),
  );
  await reprise.schedule(name, { queue, cron: '*/10 * * * *', suspendAfter: 2, payload: { key: `private${suffix}` } });
  await reprise.advance('45m');
  return { name, queue };
}
