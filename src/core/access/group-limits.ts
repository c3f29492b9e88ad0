import { RepriseError } from '../reprise-error.ts';
import type { Scope } from './scope.ts';

const REPLAY_OPTIONS = {
  payload: 'edit a payload',
  patch: 'patch payloads',
  fromStep: 'run finished steps again',
  restart: 'run finished steps again',
  replayId: 'add to an earlier replay',
};

/** By seeing which of these searches match, a caller could work out logs and causes. */
const FILTERS = { text: 'search the text of errors and logs', causeId: 'filter by cause' };

/** Throws if a caller with a group asks a replay to do more than send entries again as they are. */
export function requirePlainReplay(scope: Scope, options: object): void {
  refuse(scope, options, REPLAY_OPTIONS);
}

/** Throws if a caller with a group filters by something that it may not read. */
export function requirePlainFilter(scope: Scope, filter: object): void {
  refuse(scope, filter, FILTERS);
}

function refuse({ group }: Scope, given: object, refused: Record<string, string>): void {
  if (group === undefined) return;
  for (const [name, value] of Object.entries(given)) {
    // `restart: false` asks for nothing, but `false` is a payload like any other.
    if (!Object.hasOwn(refused, name) || value === undefined || (name === 'restart' && !value)) continue;
    throw new RepriseError('forbidden', `Your access is limited to one group, so you cannot ${refused[name]}.`);
  }
}
