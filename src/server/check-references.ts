import type { z } from 'zod';
import type { ChannelSettings } from '../core/notifications/channel-options.ts';
import { findPipelineProblems, type PipelineSettings } from '../core/pipelines/pipeline-options.ts';
import type { ScheduleOptions } from '../core/schedules/schedule-options.ts';
import { suggest } from '../core/validate.ts';

interface Sections {
  queues?: object | null;
  channels?: Record<string, ChannelSettings> | null;
  pipelines?: Record<string, PipelineSettings> | null;
  schedules?: Record<string, ScheduleOptions> | null;
}

const HOW_TO_DECLARE = {
  queue: 'A queue that your code serves needs only its name under "queues".',
  channel: 'Declare it under "channels".',
};

/** Reports conflicts between the sections of the file, such as a schedule that names a queue that is not declared. */
export function checkReferences(file: Sections, context: z.RefinementCtx): void {
  const check = (kind: keyof typeof HOW_TO_DECLARE, name: string, path: PropertyKey[]): void => {
    const names = Object.keys(file[`${kind}s`] ?? {});
    if (names.includes(name)) return;
    const hint = [...(names.length > 0 ? [suggest(name, names)] : []), HOW_TO_DECLARE[kind]].join(' ');
    context.addIssue({ code: 'custom', path, message: `there is no ${kind} "${name}". ${hint}` });
  };
  for (const [name, { queue, notify }] of Object.entries(file.schedules ?? {})) {
    check('queue', queue, ['schedules', name, 'queue']);
    for (const [index, channel] of notify?.entries() ?? [])
      check('channel', channel, ['schedules', name, 'notify', index]);
  }
  for (const [name, { queues }] of Object.entries(file.channels ?? {})) {
    for (const [index, queue] of queues?.entries() ?? []) check('queue', queue, ['channels', name, 'queues', index]);
  }
  const pipelines = Object.entries(file.pipelines ?? {});
  for (const [index, [name, options]] of pipelines.entries()) {
    const problems = findPipelineProblems(name, options, Object.keys(file.queues ?? {}), pipelines.slice(0, index));
    if (options.writeKey === undefined) problems.push({ path: [], message: 'needs a writeKey' });
    for (const { path, message } of problems)
      context.addIssue({ code: 'custom', path: ['pipelines', name, ...path], message });
  }
}
