import { hashSecret } from '../access/secret.ts';
import { queueOfChannel } from '../core/notifications/channel-queue.ts';
import type { ScheduleOptions } from '../core/schedules/schedule-options.ts';
import type { Runtime } from '../engine/runtime.ts';
import { termsStatement } from '../schedules/define-schedule.ts';
import { rememberStatement } from '../store/d1/worker-queries.ts';
import type { Driver } from '../store/driver.ts';
import { recordTimeStatement } from '../store/queries/schedules/schedule-clock.ts';
import { deleteScheduleStatements, readSchedules } from '../store/queries/schedules/schedules.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { Statement } from '../store/statement.ts';

/** Writes a Worker's declarations to the database when they have changed, and not at each of its invocations. */
export class Publisher {
  /**
   * The driver that the instance must use. While `publish` collects the queues' statements, this driver captures them
   * instead of running them.
   */
  readonly driver: Driver;
  #captured: Statement[] | null = null;

  constructor(driver: Driver) {
    this.driver = {
      ...driver,
      run: async (mode, statements) => {
        if (!this.#captured) return driver.run(mode, statements);
        this.#captured.push(...statements);
        return statements.map(() => []);
      },
    };
  }

  async publish(runtime: Runtime, schedules: Record<string, ScheduleOptions>, lastDigest?: string): Promise<void> {
    const { store, queues } = runtime;
    const statements: Statement[] = [];
    this.#captured = statements;
    await queues.publish();
    this.#captured = null;
    const digest = hashSecret(JSON.stringify([statements.map(({ sql, input }) => [sql.values, input]), schedules]));
    if (digest === lastDigest) return;

    await store.write(statements);
    await store.channels.remove(({ name }) => !queues.settingsOf(queueOfChannel(name)).destination);
    await retryOnConflict(async () => {
      const stored = new Map((await readSchedules(store, Object.keys(schedules))).map((from) => [from.name, from]));
      const [all, ...terms] = await Promise.all([
        readSchedules(store),
        ...Object.entries(schedules).map(([name, options]) =>
          termsStatement(runtime, stored.get(name), { name, source: 'code', ...options }),
        ),
      ]);
      const gone = all.filter(({ name, source }) => source === 'code' && !Object.hasOwn(schedules, name));
      await store.write([
        ...terms,
        ...gone.flatMap(deleteScheduleStatements),
        recordTimeStatement(store.now()),
        rememberStatement('declarations', digest),
      ]);
    });
  }
}
