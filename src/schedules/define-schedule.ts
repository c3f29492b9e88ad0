import { applySchema, encodePayload } from '../core/jobs/payload.ts';
import { placementOf } from '../core/jobs/placement.ts';
import { overlay } from '../core/overlay.ts';
import type { ScheduleOptions } from '../core/schedules/schedule-options.ts';
import { type ScheduleState, withTerms } from '../core/schedules/schedule-state.ts';
import { DEFAULT_TERMS } from '../core/schedules/schedule-terms.ts';
import type { Engine } from '../engine/engine.ts';
import type { Runtime } from '../engine/runtime.ts';
import { requireChannel } from '../notifications/require-channel.ts';
import { requireOpenQueue } from '../queues/queues.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { AUTHORITY } from '../store/queries/queues/queues.ts';
import { recordTimeStatement } from '../store/queries/schedules/schedule-clock.ts';
import {
  deleteScheduleStatements,
  readSchedules,
  saveScheduleStatement,
} from '../store/queries/schedules/schedules.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { Statement } from '../store/statement.ts';

/** Stores a schedule from the file or from code. Declaring it again keeps its status and its next tick. */
export async function declareSchedule(
  engine: Engine,
  name: string,
  options: ScheduleOptions,
  source: 'file' | 'code',
): Promise<void> {
  const { store, queues } = engine.runtime;
  queues.declare(options.queue, {}, AUTHORITY.mentioned);
  await retryOnConflict(async () => {
    const [from] = await readSchedules(store, [name]);
    const statements = [await termsStatement(engine.runtime, from, { name, source, ...options })];
    if (from?.source === 'api' && !from.retired) {
      const message = `One of the same name in ${source === 'file' ? 'reprise.yaml' : 'code'} has taken its place.`;
      const record = { actor: 'reprise', action: 'update_schedule', outcome: 'done', count: 0, message } as const;
      statements.push(await auditStatement(store, { ...record, targets: [name] }));
    }
    await store.write([...statements, recordTimeStatement(store.now())]);
  });
  if (source === 'file') engine.scheduler.fromFile.add(name);
  engine.keepScheduling();
}

/** Deletes a schedule that code has declared, if it is there. */
export async function undeclareSchedule({ store }: Runtime, name: string): Promise<void> {
  await retryOnConflict(async () => {
    const [schedule] = await readSchedules(store, [name]);
    if (schedule?.source === 'code') await store.write(deleteScheduleStatements(schedule));
  });
}

/** Validates a schedule's options against its queue and the channels, and returns the statement that stores them. */
export async function termsStatement(
  runtime: Runtime,
  from: ScheduleState | undefined,
  { payload: value = {}, ...options }: Pick<ScheduleState, 'name' | 'source'> & ScheduleOptions,
): Promise<Statement> {
  const { store, queues } = runtime;
  const { queue, notify } = options;
  await requireOpenQueue(runtime, queue);
  // An operator's edit may keep a channel that has been removed since it was chosen.
  const kept = options.source === 'api' && from && !from.retired ? from.notify : null;
  for (const channel of notify ?? [])
    if (!kept?.includes(channel)) await requireChannel(store, channel, 'invalid_input');
  const definition = await queues.definitionOf(queue);
  const payload = encodePayload(value, definition.maxPayloadBytes, 'payload');
  const paths = queues.placementPathsOf(queue, definition);
  if (paths) placementOf(payload, {}, paths, 'payload');
  const { schema } = queues.settingsOf(queue);
  if (schema) await applySchema(schema, payload, 'payload');
  const terms = overlay<object>(DEFAULT_TERMS, options) as typeof DEFAULT_TERMS & typeof options;
  return saveScheduleStatement(withTerms(from, terms, store.now()), payload);
}
