import { expect, it } from 'vitest';
import { openInstance, refusal } from '../conformance/instance.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

describeEachAddressableStore('Taking back what code has declared', (store) => {
  it.each(['unschedule', 'removeChannel'] as const)(
    'with %s checks the name, and is awaited by close',
    async (method) => {
      const app = await openInstance(store);
      app.reprise.channel('old', { slack: { url: 'http://127.0.0.1:1' } });
      await app.reprise.schedule('old', { queue: 'imports', cron: '@yearly' });
      const { reprise } = await app.another();
      await expect(reprise[method]('')).rejects.toMatchObject(refusal('invalid_input'));
      await Promise.all([reprise[method]('old'), reprise.close()]);
      const left = method === 'unschedule' ? app.reprise.schedules.list() : app.reprise.notifications.channels();
      expect((await left).total).toBe(0);
    },
  );
});
