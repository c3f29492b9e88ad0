import { LIMITS } from '../limits.ts';

// How the command line and the panel send a bulk action that is too large for one request.

/** What each request for an action by filter adds to that filter, under the API's names. */
interface Confirmation {
  as_of: string | undefined;
  confirm_count: number;
  replay_id: string | undefined;
}

/** What the replies of all the actions by filter have in common. */
export interface MatchingReply {
  matched: number;
  remaining: number;
  replay_id?: string | null;
  audit_id?: string;
}

/** The ids, in groups that one request can take. */
export function groupsOfIds<Id>(ids: readonly Id[]): Id[][] {
  const size = LIMITS.selectedIds;
  return Array.from({ length: Math.ceil(ids.length / size) }, (_, group) =>
    ids.slice(group * size, (group + 1) * size),
  );
}

/**
 * Sends one bulk action as a series of requests, and tracks their progress. The progress is kept if a request fails.
 */
export class MatchingRequests {
  /** How many entries the requests have changed so far. */
  moved = 0;
  /** How many entries are left. The next request sends this as its `confirm_count`. */
  remaining = 0;
  /** The bulk replay that the first request created. Later requests add their entries to it. */
  replayId: string | undefined;
  /** For a discard, the audit record of each request that changed an entry. An undo uses these ids as its filter. */
  readonly auditIds: string[] = [];
  #asOf: string | undefined;

  /** Starts from the count of a dry run. Its `as_of` time excludes the entries that fail after the dry run. */
  startFrom(dryRun: { matched: number; as_of: string }): void {
    this.remaining = dryRun.matched;
    this.#asOf = dryRun.as_of;
  }

  /**
   * Sends requests until no entry remains, or a request changes nothing. If more entries match than were confirmed, it
   * sets `remaining` to the new count and throws the server's error. Call it again once the user has confirmed that
   * count.
   */
  async sendAll(send: (confirmation: Confirmation) => Promise<MatchingReply>, onProgress?: () => void): Promise<void> {
    while (this.remaining > 0) {
      const confirmation = { as_of: this.#asOf, confirm_count: this.remaining, replay_id: this.replayId };
      const reply = await send(confirmation).catch((error) => {
        if (error.code === 'count_mismatch') this.remaining = error.details.matched;
        throw error;
      });
      const taken = reply.matched - reply.remaining;
      this.moved += taken;
      this.remaining = reply.remaining;
      this.replayId ??= reply.replay_id ?? undefined;
      if (reply.audit_id && taken > 0) this.auditIds.push(reply.audit_id);
      onProgress?.();
      if (taken === 0) return;
    }
  }
}
