export function causeReplies(): string[] {
  // The masked reason in the receiver's reply. Existing causes have none, and keep their ids and entries.
  return ['alter table reprise_causes add column reply text'];
}
