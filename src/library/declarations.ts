import { isDeepStrictEqual } from 'node:util';
import type { Bridge } from '../core/bridges/bridge.ts';
import type { Destination } from '../core/destinations/destination.ts';
import { type ChannelSettings, routeOf } from '../core/notifications/channel-options.ts';
import { queueOfChannel } from '../core/notifications/channel-queue.ts';
import { noticeSchema } from '../core/notifications/notice.ts';
import type { QueueSettings } from '../core/queues/queue-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Platform } from '../destinations/platform.ts';
import { withDestination } from '../destinations/with-destination.ts';
import type { Dlq } from '../dlq/dlq.ts';
import type { Engine } from '../engine/engine.ts';
import { channelDestination } from '../notifications/channel-destination.ts';
import { AUTHORITY } from '../store/queries/queues/queues.ts';
import { Queue } from './queue.ts';

/**
 * Registers an instance's queues and channels, starts delivering to their destinations, and closes the destinations at
 * the end.
 */
export class Declarations {
  readonly #engine: Engine;
  readonly #dlq: Dlq;
  readonly #platform: Platform;
  readonly #delivers: boolean;
  readonly #destinations: Destination[] = [];
  readonly #givenOptions = new Map<string, QueueSettings>();

  /** If `delivers` is false, destinations are declared here, but only other processes deliver to them. */
  constructor(engine: Engine, dlq: Dlq, platform: Platform, delivers: boolean) {
    this.#engine = engine;
    this.#dlq = dlq;
    this.#platform = platform;
    this.#delivers = delivers;
  }

  queue(name: string, given: QueueSettings): void {
    const { queues, redactor } = this.#engine.runtime;
    if (this.#engine.hasWorker(name)) {
      // A module that is reloaded declares its queues again.
      if (isDeepStrictEqual(given, this.#givenOptions.get(name))) return;
      throw new RepriseError(
        'invalid_input',
        `The queue "${name}" is already being worked, with other options. Stop its worker first, or give no options to refer to it.`,
      );
    }
    const settings = withDestination(given, this.#platform, redactor);
    if (settings.bridge && this.#delivers) this.#openBridge(name, settings.bridge);
    if (settings.pull && this.#engine.queryBudget) {
      throw new RepriseError(
        'invalid_config',
        `The queue "${name}" has pull: true, and a Cloudflare Worker cannot keep claims waiting or watch their leases. Run it with "reprise serve", or in a process that stays up.`,
      );
    }
    if (queues.settingsOf(name).pull) queues.withdrawWorker(name);
    queues.declare(name, settings, AUTHORITY.configured);
    // Pull workers publish no options of their own, so these must replace those of any earlier handler or destination.
    if (settings.pull) queues.declare(name, settings, AUTHORITY.worker);
    this.#givenOptions.set(name, given);
    const { destination, bridge } = settings;
    redactor.add((bridge ?? destination)?.secrets ?? []);
    if (bridge && this.#delivers) this.#runBridge(name, bridge);
    if (!destination || !this.#delivers) return;
    destination.open?.();
    this.#destinations.push(destination);
    const queue = new Queue(name, this.#engine, this.#dlq);
    if ('deliver' in destination) queue.work(destination.deliver.bind(destination));
    else queue.workBatch(destination.deliverBatch.bind(destination), { size: destination.batchSize });
  }

  channel(name: string, settings: ChannelSettings, source: 'file' | 'code'): void {
    const { runtime } = this.#engine;
    const queue = queueOfChannel(name);
    if (this.#engine.hasWorker(queue))
      throw new RepriseError('invalid_input', `The channel "${name}" is declared twice.`);
    const destination = channelDestination(name, settings, runtime, this.#platform) as Destination;
    this.queue(queue, { destination, schema: noticeSchema, breaker: false, overdueAfter: 0, searchKeys: [] });
    runtime.store.channels.declare({ ...routeOf(name, settings), source });
  }

  async close(): Promise<void> {
    await Promise.all(this.#destinations.map((destination) => destination.close?.()));
  }

  #openBridge(name: string, bridge: Bridge): void {
    if (!this.#engine.runsInBackground) {
      throw new RepriseError(
        'invalid_config',
        `The queue "${name}" has a bridge, which must stay connected to ${bridge.kind}. A Cloudflare Worker, or an instance with "background: false", cannot do that. Run it with "reprise serve", or in a process that stays up.`,
      );
    }
    bridge.open?.();
  }

  #runBridge(name: string, bridge: Bridge): void {
    const queue = new Queue(name, this.#engine, this.#dlq);
    queue.workBatch((jobs) => runner.send(jobs), { size: bridge.batchSize ?? 100 });
    const runner = this.#engine.addBridge(name, bridge);
  }
}
