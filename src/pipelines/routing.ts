import type { EventType, PipelineDestination } from '../core/pipelines/pipeline-options.ts';
import { isObject, type ReadEvent } from './read-event.ts';

/** Whether a destination takes a valid event: its own lists must match, and the sender must not have turned it off. */
export function takes({ queue, events, types }: PipelineDestination, { fields }: ReadEvent): boolean {
  if (types && !types.includes(fields.type as EventType)) return false;
  if (events && !events.includes(fields.event as string)) return false;
  const { integrations } = fields;
  if (!isObject(integrations)) return true;
  const choice = Object.hasOwn(integrations, queue) ? integrations[queue] : null;
  return (choice ?? integrations.All ?? integrations.all) !== false;
}
