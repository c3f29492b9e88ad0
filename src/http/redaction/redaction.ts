import type { Caller } from '../../access/caller.ts';
import { includesQueue } from '../../core/access/scope.ts';
import { parsePath } from '../../core/dlq/parse-condition.ts';
import { parseId } from '../../core/id.ts';
import { isChannelQueue } from '../../core/notifications/channel-queue.ts';
import type { HiddenFields } from '../../core/redaction/hidden-fields.ts';
import { hiddenInNotices } from '../../core/redaction/redact-notice.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import type { Export } from '../../dlq/export.ts';
import type { Runtime } from '../../engine/runtime.ts';
import { readCauseSamples, readHiddenFields } from '../../store/queries/access/redactions.ts';
import { readJobLocations } from '../../store/queries/jobs/job-locations.ts';
import type { Store } from '../../store/store.ts';
import { redactReply } from './redact-reply.ts';
import { findRevealingFilter, touches } from './revealing-filters.ts';
import { type Fields, isFields, readSubjects } from './subjects.ts';

/** A request that has been validated. `path` is its route's. */
export interface CheckedRequest {
  readonly path: string;
  readonly params: Readonly<Record<string, string>>;
  readonly query: unknown;
  readonly body: unknown;
}

/** Enforces `redact` for one request: it refuses what could reveal or destroy hidden fields, and hides them in the reply. */
export class Redaction {
  readonly #store: Store;
  readonly #byQueue: ReadonlyMap<string, HiddenFields>;
  readonly #request: CheckedRequest;

  private constructor(store: Store, byQueue: ReadonlyMap<string, HiddenFields>, request: CheckedRequest) {
    this.#store = store;
    this.#byQueue = byQueue;
    this.#request = request;
  }

  /** A producer reads no contents, and what a worker gets is a delivery. */
  static appliesTo(caller: Caller | null): caller is Caller {
    return caller !== null && !['admin', 'producer', 'worker'].includes(caller.role);
  }

  /** Throws if the request is forbidden, and gives undefined if no queue hides anything from the caller. */
  static async check(
    { store, queues }: Runtime,
    caller: Caller,
    request: CheckedRequest,
  ): Promise<Redaction | undefined> {
    await queues.publish();
    const inScope = [...(await readHiddenFields(store))].filter(([queue]) => includesQueue(caller, queue));
    if (inScope.length === 0) return undefined;
    const redaction = new Redaction(store, new Map(inScope), request);
    await redaction.#checkRequest(caller);
    return redaction;
  }

  get queues(): string[] {
    return [...this.#byQueue.keys()].sort();
  }

  /** Redacts what a route gives or throws. */
  async hideIn(running: Promise<object>): Promise<object> {
    const value = await running.catch(async (error) => {
      throw await this.#hideInError(error);
    });
    return value instanceof Response ? value : this.hide(value);
  }

  async hide<Value>(value: Value): Promise<Value> {
    const { path, params, query } = this.#request;
    // Some replies, such as a job's progress, do not repeat what the URL says they are about.
    const asked = path.includes('/causes/') ? { causeId: params.id } : { id: params.id, queue: params.queue };
    const subjectOf = await readSubjects(this.#store, (queue) => this.#hiddenIn(queue)[0], [asked, value]);
    const valuePath = typeof Object(query).path === 'string' ? parsePath(Object(query).path) : undefined;
    const hiddenIn = (queue: unknown): HiddenFields[] => this.#hiddenIn(queue);
    return redactReply(value, subjectOf(asked) ?? {}, { subjectOf, hiddenIn, valuePath }) as Value;
  }

  hideInExport(entries: Export): Export {
    return {
      total: entries.total,
      pages: () => this.#hideEach(entries.pages()),
      [Symbol.asyncIterator]: () => this.#hideEach(entries),
    };
  }

  async *#hideEach<Item>(items: AsyncIterable<Item>): AsyncGenerator<Item> {
    for await (const item of items) yield await this.hide(item);
  }

  /** A refusal may quote the job's error or its order key. */
  async #hideInError(error: unknown): Promise<unknown> {
    if (!(error instanceof RepriseError) || parseId('job', this.#request.params.id ?? '') === null) return error;
    const { message } = await this.hide({ message: error.message });
    return new RepriseError(error.code, message, { details: error.details });
  }

  /** For a route that reads its own body, and finds a new payload there for these jobs or this queue. */
  async refuseReplacing(target: { ids: readonly string[] } | { queue: string }): Promise<void> {
    if ((await this.#hiddenInReach(target)).length > 0)
      throw forbidden('Replacing or moving a whole payload', 'A patch can change the other fields.');
  }

  async #checkRequest(caller: Caller): Promise<void> {
    const { path, params, query, body } = this.#request;
    const given: Fields = Object.assign({}, ...[query, body, Object(body).filter, params].filter(isFields));
    const hidden = await this.#hiddenInReach(given);
    if (hidden.length === 0) return;
    const advice = (given.queue ?? given.integrationId) === undefined ? 'Name a queue that hides none.' : '';
    // A caller who is limited to one group knows its name already.
    const filter = findRevealingFilter({ ...given, group: given.group === caller.group ? null : given.group }, hidden);
    if (filter) throw forbidden(`This use of the filter "${filter}"`, advice);
    if (path === '/v1/admin/jobs' && typeof given.q === 'string' && parseId('job', given.q) === null)
      throw forbidden('Searching inside payloads', advice);
    if (given.patch !== undefined && touches(given.patch, hidden)) throw forbidden('This patch', advice);
    if (given.format === 'ndjson') throw forbidden('An NDJSON export', `Export as CSV. ${advice}`);
  }

  /** The hidden fields of the queues that a filter can match. */
  async #hiddenInReach({ queue, integrationId, causeId, ids }: Fields): Promise<HiddenFields[]> {
    if ((queue ?? integrationId) !== undefined)
      return [queue, integrationId].filter(Boolean).flatMap((name) => this.#hiddenIn(name));
    const found =
      typeof causeId === 'string'
        ? await readCauseSamples(this.#store, [causeId])
        : Array.isArray(ids) && ids.length > 0 && (await readJobLocations(this.#store, ids.map(String)));
    return found ? found.flatMap((row) => this.#hiddenIn(row.queue)) : this.#hiddenIn(undefined);
  }

  #hiddenIn(queue: unknown): HiddenFields[] {
    if (typeof queue === 'string' && !isChannelQueue(queue)) return [this.#byQueue.get(queue) ?? []].flat();
    const all = [...this.#byQueue.values()];
    return [hiddenInNotices(all), ...(queue === undefined ? all : [])];
  }
}

function forbidden(what: string, advice: string): RepriseError {
  const message = `${what} needs the role admin, because it could reveal or destroy fields that a queue hides. ${advice}`;
  return new RepriseError('forbidden', message.trim());
}
