import { ApiError, call } from '../api/client.ts';
import type { EntryFilter, Input } from '../api/endpoints.ts';
import { href, navigate } from '../routing/location.ts';
import { countEntries } from '../ui/format.ts';
import { toast } from '../ui/toasts.tsx';
import { DONE, undoAction } from './outcome.ts';

export type MatchingVerb = 'replay' | 'discard' | 'restore';
type Pace = Pick<Input<'POST /admin/dlq/replay-matching'>, 'rate' | 'canary'>;

/**
 * One action on all that a filter matches, over as many requests as it takes. Each passes the dry run's `as_of`, so
 * that nothing later is swept in, and a run that was refused can be confirmed again. One whose reply was lost must
 * be counted again first.
 */
export class MatchingRun {
  /** How many the next request confirms. */
  count = 0;
  moved = 0;
  /** Whether a request may have been carried out that `moved` and the undo know nothing of. */
  inDoubt = false;
  /** Whether `count` is from before such a request. */
  needsDryRun = false;
  #asOf: string | undefined;
  #perRequest = 0;
  #replayId: string | undefined;
  readonly #auditIds: string[] = [];
  readonly #verb: MatchingVerb;
  readonly #filter: EntryFilter;

  constructor(verb: MatchingVerb, filter: EntryFilter) {
    this.#verb = verb;
    this.#filter = filter;
  }

  async dryRun(): Promise<number> {
    const input = { filter: this.#filter, dry_run: true };
    const reply = await call(`POST /admin/dlq/${this.#verb}-matching`, { input });
    if ('as_of' in reply) [this.#asOf, this.#perRequest] = [reply.as_of, reply.max_per_request];
    this.count = reply.matched;
    this.needsDryRun = false;
    return this.count;
  }

  /** If the count has grown it throws the refusal, and takes on the new count. */
  async confirm(pace: Pace = {}, onProgress?: () => void): Promise<void> {
    for (let more = true; more; onProgress?.()) {
      const input = {
        filter: this.#filter,
        as_of: this.#asOf,
        confirm_count: this.count,
        replay_id: this.#replayId,
        ...pace,
      };
      const reply = await call(`POST /admin/dlq/${this.#verb}-matching`, { input }).catch((error) => {
        this.count = error.details?.matched ?? this.count;
        const refused = error instanceof ApiError && error.status >= 400 && error.status < 500;
        if (!refused) [this.inDoubt, this.needsDryRun] = [true, true];
        throw error;
      });
      if (!('remaining' in reply)) return;
      if ('replay_id' in reply) this.#replayId = reply.replay_id ?? undefined;
      if ('audit_id' in reply) this.#auditIds.push(reply.audit_id);
      this.moved += reply.matched - reply.remaining;
      this.count = reply.remaining;
      // What is left of a match that one request could hold was refused, and would be again.
      more = reply.matched > this.#perRequest && reply.remaining < reply.matched;
    }
  }

  /** Tells the user what has been done so far. */
  report(): void {
    const replay = this.#replayId;
    const watch = replay ? { label: 'Watch', run: () => navigate(href(['replays', replay])) } : undefined;
    const done = this.moved > 0 ? DONE[this.#verb](countEntries(this.moved)) : 'No entries moved.';
    const left = this.count > 0 && !this.needsDryRun ? ` ${countEntries(this.count)} did not move.` : '';
    const doubt = this.inDoubt ? ' A request whose reply was lost may have taken others: see Audit.' : '';
    toast(done + left + doubt, {
      tone: this.moved === 0 || left || doubt ? 'danger' : 'success',
      action: this.#verb === 'discard' && this.moved > 0 ? undoAction(() => this.#undo()) : watch,
    });
  }

  async #undo(): Promise<void> {
    let [restored, left] = [0, 0];
    for (const auditId of this.#auditIds) {
      const restore = new MatchingRun('restore', { audit_id: auditId });
      if (await restore.dryRun()) await restore.confirm();
      restored += restore.moved;
      left += restore.count;
    }
    toast(DONE.restore(countEntries(restored)), { tone: restored === 0 || left > 0 ? 'danger' : 'success' });
  }
}
