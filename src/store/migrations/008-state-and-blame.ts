export function stateAndBlame(): string[] {
  return [
    // What the last `Snooze` passed on. An entry keeps it between attempts, and while it has no live row.
    'alter table reprise_entries add column snooze_state text',

    // The version that an operator's latest action gave the entry, and what an undo of its discard gives back.
    'alter table reprise_entries add column acted_version integer',
    'alter table reprise_entries add column undo_point text',

    // How much evidence a crash of the process that is running this job would be that this job caused it.
    'alter table reprise_live add column blame integer',
  ];
}
