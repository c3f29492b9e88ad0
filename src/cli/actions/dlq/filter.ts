import { type Client, path } from '../../client/client.ts';
import { misuse } from '../../failure.ts';

/** The flags that select a period of time. */
export interface TimeFlags {
  readonly since?: string;
  readonly until?: string;
}

/** The flags that page a list. */
export interface PageFlags {
  readonly limit?: number;
  readonly offset?: number;
}

/** For each flag whose value is sent unchanged, the name of the API's parameter. */
const FILTER_NAMES = {
  search: 'q',
  status: 'status',
  queue: 'queue',
  integration: 'integration_id',
  group: 'group',
  orderKey: 'order_key',
  vendor: 'vendor',
  pipeline: 'pipeline_id',
  eventName: 'event_name',
  eventType: 'event_type',
  where: 'where',
  text: 'text',
  errorCode: 'error_code',
  reason: 'reason',
  step: 'step',
  cause: 'cause_id',
  replay: 'replay_id',
  everInReplay: 'ever_in_replay',
  everInAudit: 'ever_in_audit',
  audit: 'audit_id',
  running: 'running',
  timeField: 'time_field',
} as const;

/** The flags that select entries. */
export type FilterFlags = TimeFlags & { readonly [Flag in keyof typeof FILTER_NAMES]?: ApiFilter[string] };

/** A filter under the API's names. */
export type ApiFilter = Record<string, string | boolean | readonly string[]>;

/** Builds the API's filter from the flags that were given. */
export async function filterOf(client: Client, flags: FilterFlags): Promise<ApiFilter> {
  // Check that the queue exists. Otherwise a misspelt name would look like a queue with no failures.
  if (flags.queue !== undefined) await client.get(path`/v1/admin/queues/${String(flags.queue)}`);
  const named = Object.entries(FILTER_NAMES).map(([flag, name]) => [name, flags[flag as keyof typeof FILTER_NAMES]]);
  const all = [...named, ...Object.entries(await periodOf(flags))];
  return Object.fromEntries(all.filter(([, value]) => value !== undefined));
}

/** The API's `from` and `to`. */
export async function periodOf({ since, until }: TimeFlags): Promise<{ from?: string; to?: string }> {
  return { from: await timeOf('--since', since), to: await timeOf('--until', until) };
}

async function timeOf(flag: string, given: string | undefined): Promise<string | undefined> {
  if (given === undefined) return undefined;
  const { writtenDuration } = await import('../../../core/duration.ts');
  const { timeSchema } = await import('../../../core/dlq/filter.ts');
  const { data: ago } = writtenDuration.safeParse(given);
  if (ago !== undefined) return new Date(Date.now() - ago).toISOString();
  const { data: time } = timeSchema.safeParse(/^[\d-]{10}$/.test(given) ? `${given}T00:00:00Z` : given);
  if (time) return time.toISOString();
  throw misuse(
    `${flag} "${given}" is not a time. Write how long ago (90s, 15m, 2h, 7d), a day in UTC (2027-01-31), ` +
      'or a time with its zone (2027-01-31T09:00:00Z).',
  );
}
