import { groupsOfIds } from '../../../core/dlq/bulk-requests.ts';
import type { Entry } from '../../../core/dlq/entry-view.ts';
import type { JobSummary } from '../../../core/jobs/job-view.ts';
import { LIMITS } from '../../../core/limits.ts';
import { rerunFields } from '../../../core/steps/rerun.ts';
import { counted, formatCount } from '../../../core/text/counted.ts';
import type { SelectedResult, Verb } from '../../../dlq/action-schemas.ts';
import type { Wire } from '../../../http/wire.ts';
import { type Client, path } from '../../client/client.ts';
import { poll } from '../../client/poll.ts';
import { mayHaveTakenEffect, toFailure, withProgress } from '../../failure.ts';
import { withSource } from '../../input/source.ts';
import { fieldsOf } from '../../terminal/layout.ts';
import { note, report } from '../../terminal/output.ts';
import { STATUS_LABELS } from '../../terminal/phrases.ts';
import { confirm } from '../../terminal/prompts.ts';
import { warnIfHeld } from '../flow/warn-if-held.ts';
import { announceSteps } from './show-steps.ts';
import { type ActionFlags, VERBS } from './verbs.ts';

type Result = SelectedResult['results'][number];

/** Acts on any number of jobs by id. The exit code is 1 unless the action succeeded for every job. */
export async function actOnIds(client: Client, flags: ActionFlags, verb: Verb, ids: readonly string[]): Promise<void> {
  if (verb === 'replay') await announceSteps(client, flags, ids);
  if (verb === 'remove' || ids.length > LIMITS.selectedIds)
    await confirm(`${VERBS[verb].ask} ${counted(ids.length, 'job')} at ${client.name}?`, flags, client.signal);
  const before = flags.watch ? await readJobs(client, ids) : null;
  const results =
    flags.payload === undefined
      ? await sendAll(client, verb, ids, flags)
      : [await editAndReplay(client, ids[0] as string, flags.payload, flags)];

  const taken = results.filter(({ ok }) => ok);
  if (verb === 'replay' && taken.length > 0) {
    const queues = async (): Promise<string[]> => {
      const jobs = await readJobs(client, taken.map(({ id }) => id).slice(0, LIMITS.selectedIds));
      return [...jobs.values()].map(({ queue }) => queue);
    };
    await warnIfHeld(client, queues, { passesBreaker: true });
    if (before) for (const result of taken) await awaitOutcome(client, result, before.get(result.id)?.attempts ?? 0);
  }
  await report(flags, { results }, () => [
    fieldsOf(
      results.map(({ id, status, error }) => [id, error?.message ?? (status ? STATUS_LABELS[status] : 'Deleted')]),
    ),
  ]);
  const failed = results.filter(({ ok }) => !ok).length;
  if (failed === 0) return;
  note(`reprise: The ${verb} failed for ${formatCount(failed)} of ${counted(ids.length, 'job')}.`);
  process.exitCode = 1;
}

async function sendAll(client: Client, verb: Verb, ids: readonly string[], flags: ActionFlags): Promise<Result[]> {
  const { ifVersion } = flags;
  const results: Result[] = [];
  for (const some of groupsOfIds(ids)) {
    const targets = ifVersion === undefined ? some : some.map((id) => ({ id, if_version: ifVersion }));
    const reply = await client
      .post<SelectedResult>(`/v1/admin/dlq/${verb}`, { ids: targets, ...rerunFields(flags) })
      .catch((error) => {
        if (results.length === 0 && !mayHaveTakenEffect(error)) throw error;
        const done = `${VERBS[verb].did} ${counted(results.filter(({ ok }) => ok).length, 'job')} before ${some[0]}.`;
        const doubt = mayHaveTakenEffect(error)
          ? ` The next ${some.length} may have been changed too: see "reprise audit".`
          : '';
        throw withProgress(error, done + doubt, { results });
      });
    results.push(...reply.results);
  }
  return results;
}

async function editAndReplay(client: Client, id: string, file: string, flags: ActionFlags): Promise<Result> {
  const { readDocument } = await import('../../input/json-document.ts');
  const payload = await withSource(file, client.signal, readDocument);
  const fields = JSON.stringify({ if_version: flags.ifVersion, ...rerunFields(flags) }).slice(1, -1);
  const { status, version } = await client.call<Entry>('POST', path`/v1/admin/dlq/${id}/replay`, {
    body: `{${fields && `${fields},`}"payload":${payload}}`,
  });
  return { id, ok: true, status, version };
}

/** Reads the jobs with these ids. An id that names no job is left out. */
async function readJobs(client: Client, ids: readonly string[]): Promise<Map<string, Wire<JobSummary>>> {
  const jobs = new Map<string, Wire<JobSummary>>();
  for (const id of ids) {
    try {
      jobs.set(id, await client.get<JobSummary>(path`/v1/jobs/${id}`));
    } catch (error) {
      if (toFailure(error).code !== 'not_found') throw error;
    }
  }
  return jobs;
}

/**
 * Waits until the replayed attempt has ended, and writes its outcome into `result`. `earlier` is the number of attempts
 * that the job had before the replay.
 */
async function awaitOutcome(client: Client, result: Result, earlier: number): Promise<void> {
  const route = path`/v1/admin/dlq/${result.id}`;
  let wasSettling = false;
  const { status, error } = await poll<Entry>(client, route, ({ status, running, settling, attempts }) => {
    if (settling && !wasSettling) note(`${result.id} is settling: it was sent, and its outcome is not known yet.`);
    wasSettling ||= settling === true;
    return !running && status !== 'replaying' && (status !== 'retrying' || attempts > earlier);
  }).catch((cause) => {
    throw withProgress(
      cause,
      `The replay is queued, and will still run. For its outcome: reprise dlq show ${result.id}`,
    );
  });
  result.status = status;
  if (status === 'resolved') return;
  result.ok = false;
  result.error = { code: 'failed_again', message: `${STATUS_LABELS[status]}. Its latest error: ${error}` };
}
