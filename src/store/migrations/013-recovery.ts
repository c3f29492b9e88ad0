import type { Dialect } from '../driver.ts';

export function recovery({ integer }: Dialect): string[] {
  return [
    // The patch that a bulk replay applies, and as JSON the reasons for which it rejected entries.
    'alter table reprise_replays add column patch text',
    'alter table reprise_replay_events add column rejections text',

    // JSON: those of a worker's queues for which it has a schema.
    'alter table reprise_workers add column schema_queues text',

    // The bulk replay that the action adds its entries to.
    `alter table reprise_bulk_actions add column replay_id ${integer}`,

    // A cause's latest automatic replay, and how many in a row had halted before that one.
    `alter table reprise_causes add column auto_replay_id ${integer}`,
    'alter table reprise_causes add column auto_replay_halts integer',

    // No automatic replay of the queue's causes is due before this time.
    `alter table reprise_queues add column auto_replay_at ${integer}`,
  ];
}
