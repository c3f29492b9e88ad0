import { MatchingRequests } from '../../../src/core/dlq/bulk-requests.ts';
import { type RerunOptions, rerunFields } from '../../../src/core/steps/rerun.ts';
import { countEntries, counted } from '../../../src/core/text/counted.ts';
import type { DryRun } from '../../../src/dlq/action-schemas.ts';
import type { Wire } from '../../../src/http/wire.ts';
import { ApiError, call } from '../api/client.ts';
import type { EntryFilter, Input } from '../api/endpoints.ts';
import { href, navigate } from '../routing/location.ts';
import { toast } from '../ui/toasts.tsx';
import { DONE, undoAction } from './outcome.ts';

export type MatchingVerb = 'replay' | 'discard' | 'restore';
export type Preview = NonNullable<Wire<DryRun>['preview']>;
type Pace = Pick<Input<'POST /admin/dlq/replay-matching'>, 'rate' | 'canary'>;

/**
 * One action on all the entries that a filter matches. If a reply is lost, the entries must be counted again with a dry
 * run before the action is confirmed again.
 */
export class MatchingRun extends MatchingRequests {
  /**
   * Whether a reply was lost. The server may then have moved entries that `moved` does not count and Undo cannot find.
   */
  inDoubt = false;
  /** Whether `remaining` was counted before a reply was lost, and so may be wrong. */
  needsDryRun = false;
  /** The JSON text of the patch that a replay applies. */
  patch: string | undefined;
  /** What the patch would do, once a dry run has shown it. */
  preview: Preview | undefined;
  /** Where a replay starts each entry. */
  start: RerunOptions = {};
  /** What a replay would do with the entries' steps, as the last dry run found. */
  steps: NonNullable<Wire<DryRun>['steps']> = [];
  /** How many of the entries that this run discarded have been put back by Undo so far. */
  #undone = 0;
  readonly #verb: MatchingVerb | 'undo';
  readonly #filter: EntryFilter;

  constructor(verb: MatchingVerb | 'undo', filter: EntryFilter) {
    super();
    this.#verb = verb;
    this.#filter = filter;
  }

  /** A count with its noun. A queued job has not failed, so it is not an entry. */
  describe(count: number): string {
    return this.#filter.status === 'queued' ? counted(count, 'job') : countEntries(count);
  }

  setPatch(patch: string): void {
    [this.patch, this.preview] = [patch, undefined];
  }

  async dryRun(): Promise<number> {
    const reply = await this.#post<Wire<DryRun>>({ dry_run: true });
    this.startFrom(reply);
    this.preview = reply.preview;
    this.steps = reply.steps ?? [];
    this.needsDryRun = false;
    return this.remaining;
  }

  async confirm(pace: Pace = {}, onProgress?: () => void): Promise<void> {
    try {
      await this.sendAll((confirmation) => this.#post({ ...confirmation, ...pace }), onProgress);
    } catch (error) {
      const refused = error instanceof ApiError && error.status >= 400 && error.status < 500;
      if (!refused) [this.inDoubt, this.needsDryRun] = [true, true];
      throw error;
    }
  }

  /** Sends the filter and `fields` to the action's route. The reply is a dry run if `fields` asks for one. */
  #post<Reply>(fields: object): Promise<Reply> {
    const body = JSON.stringify({ filter: this.#filter, ...rerunFields(this.start), ...fields });
    // The patch is sent as it was written, because parsing it would round large numbers.
    const bodyText = this.patch === undefined ? body : `{"patch":${this.patch},${body.slice(1)}`;
    return call(`POST /admin/dlq/${this.#verb}-matching`, { bodyText }) as Promise<Reply>;
  }

  /** Tells the user what has been done so far. */
  report(): void {
    const replay = this.replayId;
    const watch = replay ? { label: 'Watch', run: () => navigate(href(['replays', replay])) } : undefined;
    const done = this.moved > 0 ? DONE[this.#verb](this.describe(this.moved)) : 'No entries moved.';
    const left = this.remaining > 0 && !this.needsDryRun ? ` ${this.describe(this.remaining)} did not move.` : '';
    const doubt = this.inDoubt ? ' A request whose reply was lost may have taken others: see Audit.' : '';
    toast(done + left + doubt, {
      tone: this.moved === 0 || left || doubt ? 'danger' : 'success',
      action: this.#verb === 'discard' && this.moved > 0 ? undoAction(() => this.#undo()) : watch,
    });
  }

  async #undo(): Promise<void> {
    let inFlight = 0;
    for (const auditId of this.auditIds) {
      const undo = new MatchingRun('undo', { audit_id: auditId });
      await undo.dryRun();
      await undo.confirm().finally(() => {
        this.#undone += undo.moved;
      });
      inFlight += undo.remaining;
    }
    const changed = this.moved - this.#undone - inFlight;
    const sentences = [
      this.#undone > 0 ? DONE.undo(this.describe(this.#undone)) : 'Nothing was undone.',
      changed > 0 && `${this.describe(changed)} had changed since the discard.`,
      inFlight > 0 && `${this.describe(inFlight)} had an attempt in flight. Try again when it has ended.`,
    ];
    toast(sentences.filter(Boolean).join(' '), {
      tone: this.#undone === this.moved ? 'success' : 'danger',
      action: inFlight > 0 ? undoAction(() => this.#undo()) : undefined,
    });
  }
}
