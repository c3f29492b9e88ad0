import { crc32 } from 'node:zlib';
import type { ExpectedJobs } from './ledgers.ts';
import type { Random } from './random.ts';
import { chooseFate, EVENTS, FRAGILE } from './workload.ts';

/** A destination that refuses large events. */
export const SMALL_QUEUE = 'small';
export const SMALL_BYTES = 400;

const GUARDED_EVENTS = EVENTS.slice(0, EVENTS.length / 2);

export const PIPELINE = {
  name: 'shop',
  options: {
    writeKey: 'chaos-write-key',
    destinations: ['plain', { queue: 'guarded', events: GUARDED_EVENTS }, { queue: SMALL_QUEUE, types: ['track'] }],
  },
} as const;

/** Each turns a valid event's text into one that the pipeline must keep as a dead letter of its own. */
const FLAWS = {
  nobody: (text: string) => text.replace('"userId"', '"user"'),
  unknownType: (text: string) => text.replace('"type":"', '"type":"un'),
  notJson: (text: string) => text.replace('1.10', 'NaN'),
} as const;

/**
 * Generates an event in Segment's format, and the jobs that it should become. The event has every field, so that the
 * pipeline stores it unchanged.
 */
export function writeEvent(random: Random, call: number, item: number): { text: string; expected: ExpectedJobs } {
  const type = random.chance(0.8) ? 'track' : 'page';
  const event = random.pick(EVENTS);
  const large = random.chance(0.05);
  const text = `{"type":"${type}","event":"${event}","messageId":"call-${call}-${item}","userId":"u-${item}","timestamp":"2027-01-31T09:00:00Z","fate":"${chooseFate(random, 'guarded')}",${FRAGILE},"padding":"${'x'.repeat(large ? SMALL_BYTES : 0)}"}`;
  if (random.chance(0.1)) {
    const flaw = random.pick(Object.values(FLAWS));
    const flawed = flaw(text);
    const kept = flaw === FLAWS.notJson ? JSON.stringify(flawed) : flawed;
    return { text: flawed, expected: { digest: crc32(kept), queues: [], deadIn: `pipeline:${PIPELINE.name}` } };
  }
  const queues = ['plain', ...(GUARDED_EVENTS.includes(event) ? ['guarded'] : [])];
  if (type === 'track' && !large) queues.push(SMALL_QUEUE);
  return { text, expected: { digest: crc32(text), queues, ...(type === 'track' && large && { deadIn: SMALL_QUEUE }) } };
}

/**
 * Finds which call sent a payload's event, and the event's position in that call. The payload need not be valid JSON.
 */
export function findEvent(payload: string): { call: number; item: number } | null {
  const found = /"call-(\d+)-(\d+)/.exec(payload);
  return found && { call: Number(found[1]), item: Number(found[2]) };
}
