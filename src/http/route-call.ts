import { actorOf, type Caller } from '../access/caller.ts';
import { scopeOf } from '../core/access/scope.ts';
import { WITHIN } from '../dlq/acting.ts';
import type { Dlq } from '../dlq/dlq.ts';
import type { Reprise } from '../library/reprise.ts';
import type { Schedules } from '../schedules/schedules.ts';
import type { Chunks, Incoming } from './read-chunks.ts';
import type { Call } from './route.ts';
import type { Upload } from './upload.ts';

/** A request that has been matched with a route. */
export interface RouteRequest extends Partial<Pick<Call, 'signOn'>> {
  readonly reprise: Reprise;
  /** Null only on a route that is open or takes a write key. */
  readonly caller: Caller | null;
  readonly incoming: Incoming;
  readonly params: Record<string, string>;
}

/** This is a class because an object literal with getters is slow to make, and slower to collect. */
export class RouteCall implements Call {
  readonly reprise: Reprise;
  readonly request: Request;
  readonly chunks: Chunks;
  readonly upload: Upload;
  readonly query: unknown;
  readonly body: unknown;
  readonly redaction: Call['redaction'];
  readonly signOn: Call['signOn'];
  readonly param: Call['param'];
  readonly #caller: Caller | null;

  constructor(
    { reprise, caller, incoming, params, signOn }: RouteRequest,
    { query, body, redaction }: Pick<Call, 'query' | 'body' | 'redaction'>,
  ) {
    this.reprise = reprise;
    this.request = incoming.request;
    this.chunks = incoming.chunks;
    this.upload = incoming.upload;
    this.query = query;
    this.body = body;
    this.redaction = redaction;
    this.signOn = signOn;
    this.param = (name) => params[name] ?? '';
    this.#caller = caller;
  }

  get caller(): Caller {
    if (this.#caller === null) throw new Error('An open route has no caller.');
    return this.#caller;
  }

  get actor(): string {
    return actorOf(this.caller);
  }

  get dlq(): Dlq {
    return this.reprise.dlq[WITHIN](this.actor, scopeOf(this.caller));
  }

  get schedules(): Schedules {
    return this.reprise.schedules[WITHIN](this.actor, scopeOf(this.caller));
  }
}
