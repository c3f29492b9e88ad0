import { Redactor } from '../../../core/access/redactor.ts';
import { readDefaultMaxRetries } from '../../../core/jobs/retry-policy.ts';
import { routeOf } from '../../../core/notifications/channel-options.ts';
import type { PipelineDestination } from '../../../core/pipelines/pipeline-options.ts';
import { defineQueue } from '../../../core/queues/queue-definition.ts';
import { describeChannels } from '../../../core/schedules/schedule-channels.ts';
import type { ScheduleOptions } from '../../../core/schedules/schedule-options.ts';
import { DEFAULT_TERMS } from '../../../core/schedules/schedule-terms.ts';
import type { Schedule } from '../../../core/schedules/schedule-view.ts';
import { NODE_PLATFORM } from '../../../destinations/node/node-platform.ts';
import { withDestination } from '../../../destinations/with-destination.ts';
import type { Wire } from '../../../http/wire.ts';
import { previewCron } from '../../../schedules/describe-schedules.ts';
import { readSettings } from '../../../server/settings.ts';
import { CONFIG_FILE, nameOfDatabase } from '../../client/locate-database.ts';
import { fieldsOf, tableOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { absolute, retryText } from '../../terminal/phrases.ts';
import { whenText } from '../../terminal/schedule-phrases.ts';
import { eventsText } from '../notifications/channels.ts';

type ShownSchedule = Pick<
  Wire<Schedule>,
  'name' | 'queue' | 'cron' | 'timezone' | 'notify' | 'description' | 'next_run_at'
>;

/** `reprise config check`. It reads what `serve` would, opens nothing, and prints no address that may be a secret. */
export async function checkConfig(flags: { config?: string; json?: boolean }, given?: string): Promise<void> {
  const file = given ?? flags.config ?? CONFIG_FILE;
  const settings = readSettings({ config: file }, process.env);
  const maxRetries = readDefaultMaxRetries(process.env.DLQ_MAX_RETRIES);
  const queues = [...settings.queues].map(([name, options]) => {
    const { kind, retry } = defineQueue(withDestination(options ?? {}, NODE_PLATFORM, new Redactor()), maxRetries);
    return { name, kind, retries: retryText(retry) };
  });
  const pipelines = [...settings.pipelines].map(([name, { destinations }]) => ({ name, destinations }));
  const schedules = await Promise.all(
    [...settings.schedules].map(([name, options]) => describeSchedule(name, options)),
  );
  const channels = [...settings.channels].map(([name, options]) => {
    const { kind, events, queues } = routeOf(name, options);
    return { name, kind, events, queues };
  });
  const { host, port } = settings;
  const database = nameOfDatabase(settings);
  await report(flags, { valid: true, file, database, host, port, queues, pipelines, schedules, channels }, () => [
    `${file} is valid.`,
    fieldsOf([
      ['Database', database],
      ['Listens on', `${host}, port ${port}`],
    ]),
    queues.length === 0 && 'It declares no queues.',
    tableOf(queues, [
      { title: 'Queue', cell: ({ name }) => name },
      { title: 'Kind', cell: ({ kind }) => kind },
      { title: 'Retries', cell: ({ retries }) => retries, prose: true },
    ]),
    tableOf(pipelines, [
      { title: 'Pipeline', cell: ({ name }) => name },
      { title: 'Destinations', cell: ({ destinations }) => destinations.map(routeText).join(', '), prose: true },
    ]),
    tableOf(schedules, [
      { title: 'Schedule', cell: ({ name }) => name },
      { title: 'Queue', cell: ({ queue }) => queue },
      { title: 'Next tick', cell: ({ next_run_at }) => next_run_at && absolute(next_run_at) },
      { title: 'Notifies', cell: ({ notify }) => describeChannels(notify, []), optional: true },
      { title: 'When', cell: whenText, prose: true },
    ]),
    tableOf(channels, [
      { title: 'Channel', cell: ({ name }) => name },
      { title: 'Kind', cell: ({ kind }) => kind },
      { title: 'Events', cell: eventsText, prose: true },
    ]),
  ]);
}

/** The payload is left out, as a variable may have put a secret in it. */
async function describeSchedule(name: string, options: ScheduleOptions): Promise<ShownSchedule> {
  const { queue, cron, timezone = DEFAULT_TERMS.timezone, notify = DEFAULT_TERMS.notify } = options;
  const { description, nextRuns } = await previewCron({ cron, timezone }, Date.now());
  return {
    name,
    queue,
    cron,
    timezone,
    notify: notify && [...notify],
    description,
    next_run_at: nextRuns[0]?.toISOString() ?? null,
  };
}

function routeText({ queue, events, types }: PipelineDestination): string {
  const limits = [types?.join(' or '), events?.map((name) => `"${name}"`).join(' or ')].filter(Boolean);
  return limits.length === 0 ? queue : `${queue} (only ${limits.join(', ')})`;
}
