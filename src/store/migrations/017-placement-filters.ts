export function placementFilters(): string[] {
  // An entry with no group and no order key is in neither index.
  return [
    `create index reprise_entries_of_group on reprise_entries (group_name, status, last_failed_at, id, queue)
      where group_name is not null`,
    `create index reprise_entries_of_order_key on reprise_entries (order_key, status, last_failed_at, id)
      where order_key is not null`,
  ];
}
