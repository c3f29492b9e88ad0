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

/** The requests of one action by filter, and what they have come to. What they did is kept if one of them fails. */
export class MatchingRequests {
  /** How many entries they have taken. */
  moved = 0;
  /** The count that the next one confirms. */
  remaining = 0;
  /** The replay that the first began, and the others join. */
  replayId: string | undefined;
  /** For a discard, the audit record of each request that took something. An undo takes these as its filter. */
  readonly auditIds: string[] = [];
  #asOf: string | undefined;

  /** Takes a dry run's count, and its `as_of`, which keeps out whatever fails later. */
  startFrom(dryRun: { matched: number; as_of: string }): void {
    this.remaining = dryRun.matched;
    this.#asOf = dryRun.as_of;
  }

  /**
   * Sends until nothing remains, or a request takes nothing. If the count has grown, it throws the refusal with
   * `remaining` set to the new count, and can be called again once that is confirmed.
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
