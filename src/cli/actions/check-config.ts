import type { PipelineDestination } from '../../core/pipeline-options.ts';
import { defineQueue } from '../../core/queue-definition.ts';
import { Redactor } from '../../core/redactor.ts';
import { readDefaultMaxRetries } from '../../core/retry-policy.ts';
import { NODE_PLATFORM } from '../../destinations/node/node-platform.ts';
import { withDestination } from '../../destinations/with-destination.ts';
import { readSettings } from '../../server/settings.ts';
import { CONFIG_FILE, nameOfDatabase } from '../client/locate-database.ts';
import { fieldsOf, tableOf } from '../terminal/layout.ts';
import { report } from '../terminal/output.ts';
import { retryText } from '../terminal/phrases.ts';

/** `reprise config check`. It reads what `serve` would, opens nothing, and prints no destination. */
export async function checkConfig(flags: { config?: string; json?: boolean }, given?: string): Promise<void> {
  const file = given ?? flags.config ?? CONFIG_FILE;
  const settings = readSettings({ config: file }, process.env);
  const maxRetries = readDefaultMaxRetries(process.env.DLQ_MAX_RETRIES);
  const queues = [...settings.queues].map(([name, options]) => {
    const { kind, retry } = defineQueue(withDestination(options ?? {}, NODE_PLATFORM, new Redactor()), maxRetries);
    return { name, kind, retries: retryText(retry) };
  });
  const pipelines = [...settings.pipelines].map(([name, { destinations }]) => ({ name, destinations }));
  const { host, port } = settings;
  const database = nameOfDatabase(settings);
  await report(flags, { valid: true, file, database, host, port, queues, pipelines }, () => [
    `${file} is valid.`,
    fieldsOf([
      ['Database', database],
      ['Listens on', `${host}, port ${port}`],
    ]),
    queues.length === 0
      ? 'It declares no queues.'
      : tableOf(queues, [
          { title: 'Queue', cell: ({ name }) => name },
          { title: 'Kind', cell: ({ kind }) => kind },
          { title: 'Retries', cell: ({ retries }) => retries, prose: true },
        ]),
    ...(pipelines.length === 0
      ? []
      : [
          tableOf(pipelines, [
            { title: 'Pipeline', cell: ({ name }) => name },
            { title: 'Destinations', cell: ({ destinations }) => destinations.map(routeText).join(', '), prose: true },
          ]),
        ]),
  ]);
}

function routeText({ queue, events, types }: PipelineDestination): string {
  const limits = [types?.join(' or '), events?.map((name) => `"${name}"`).join(' or ')].filter(Boolean);
  return limits.length === 0 ? queue : `${queue} (only ${limits.join(', ')})`;
}
