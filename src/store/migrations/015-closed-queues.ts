export function closedQueues(): string[] {
  return [
    // 1 if the queue was deleted or was removed from its configuration file, and has not been declared since.
    'alter table reprise_queues add column closed integer not null default 0',
    // The path of the configuration file that gives the queue its destination, if one does.
    'alter table reprise_queues add column file text',
  ];
}
