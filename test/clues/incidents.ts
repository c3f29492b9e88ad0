import type { SampledJob } from '../../src/core/clues/sample.ts';

/** Random choices that are the same for the same seed. */
export function randomFrom(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (Math.imul(state, 0x2545f491) >>> 0) / 2 ** 32;
  };
  const below = (limit: number) => Math.floor(next() * limit);
  return {
    next,
    below,
    chance: (share: number) => next() < share,
    pick: <Item>(items: readonly Item[]) => items[below(items.length)],
    /** Small numbers are much more common than large ones. */
    skewed: (limit: number) => Math.floor(limit ** next()) - 1,
    id: () => `${below(2 ** 31).toString(36)}${below(2 ** 31).toString(36)}`,
  };
}
type Random = ReturnType<typeof randomFrom>;

const MARKETS = [
  ['US', 'USD', 'en'],
  ['DE', 'EUR', 'de'],
  ['FR', 'EUR', 'fr'],
  ['GB', 'GBP', 'en'],
];

/** Returns a function that makes the next order of a shop, with correlated, unique, drifting and bursty fields. */
function shop(random: Random) {
  const { below, chance, pick, skewed, id } = random;
  const [burstLength, batchLength, extras] = [pick([1, 5, 40, 300]), pick([50, 400, 2000]), below(40)];
  let [count, tenant, balance] = [0, 0, 5000];
  return () => {
    count++;
    if (chance(1 / burstLength)) tenant = skewed(60);
    balance += below(21) - 10;
    const [country, currency, language] = pick(MARKETS);
    const items = Array.from({ length: 1 + skewed(6) }, () => ({
      sku: `S${skewed(900)}`,
      qty: 1 + skewed(5),
      price: 5 + below(200),
    }));
    const total = items.reduce((sum, { qty, price }) => sum + qty * price, 0);
    // biome-ignore lint/suspicious/noExplicitAny: a planted reason may put anything anywhere
    const order: any = {
      id: id(),
      position: count,
      sent: new Date(1.8e12 + count * 20_000).toISOString(),
      stamp: 1.8e9 + count * 20,
      hour: Math.floor(count / 180) % 24,
      file: `export-${Math.floor(count / batchLength)}`,
      tenant: `t${tenant}`,
      balance,
      campaign: `k${Math.floor(count / 500) + below(3)}`,
      degrees: Math.round(20 + 8 * Math.sin(count / 300) + below(3)),
      customer: { id: below(1e6), email: `${id()}@${pick(['a.com', 'b.org', 'c.net'])}`, country, language },
      currency: chance(0.9) ? currency : 'USD',
      items,
      total,
      tax: Math.round(total * (0.05 + below(20) / 100)),
      coupon: chance(0.2) ? `C${skewed(30)}` : undefined,
      // The share of phones changes through the day.
      device: chance(0.45 + 0.25 * Math.sin(count / 700)) ? 'phone' : 'desktop',
      seen: { [id()]: true },
    };
    for (let extra = 0; extra < extras; extra++)
      order[`x${extra}`] = extra % 2 ? below(2 + extra) : pick(['a', 'b', 'c']);
    return order;
  };
}
type Order = ReturnType<ReturnType<typeof shop>>;

/** Each reason changes an order so that it fails, and has the form of the clue that describes it. */
const REASONS: Record<string, [clue: RegExp, plant: (order: Order, random: Random) => void]> = {
  value: [
    /^currency=JPY$/,
    (order, { chance }) => {
      order.currency = 'JPY';
      if (chance(0.85)) Object.assign(order.customer, { country: 'JP', language: 'ja' });
      order.tax *= 3;
    },
  ],
  'missing field': [
    /^!customer\.email$/,
    (order, { chance }) => {
      order.customer.email = chance(0.5) ? null : undefined;
      if (chance(0.8)) order.device = 'till';
    },
  ],
  'wrong type': [
    /^total:string$/,
    (order, { chance }) => {
      order.total = order.total.toFixed(2);
      if (chance(0.8)) order.client = 'old';
    },
  ],
  threshold: [
    /^total>=?\d+$/,
    (order, { below, chance }) => {
      order.total = 5001 + below(4000);
      if (chance(0.8)) order.tax = Math.round(order.total / 10);
    },
  ],
  'lower threshold': [
    /^items\.\*\.qty(<=?[01]|<=-1)$/,
    (order, { below, pick }) => Object.assign(pick<Order>(order.items), { qty: -below(9) }),
  ],
  'value in a list': [
    /^items\.\*\.sku=OLD-1$/,
    (order, { below }) => order.items.push({ sku: 'OLD-1', qty: 1, price: 5 + below(200) }),
  ],
  'missing in a list': [
    /^!items\.\*\.price$/,
    (order, { pick }) => Object.assign(pick<Order>(order.items), { price: undefined }),
  ],
  'empty list': [/^!items\.\*$/, (order) => Object.assign(order, { items: [] })],
  'email domain': [
    /^customer\.email~@d\.io$/,
    (order, { id }) => Object.assign(order.customer, { email: `${id()}@d.io` }),
  ],
};

export interface Incident {
  failures: SampledJob[];
  successes: SampledJob[];
}

/** The groups are mixed in time, or the failures come in one stretch: after the successes, or in their middle. */
function generate(random: Random, plant: (order: Order, failed: boolean) => void): Incident {
  const nextOrder = shop(random);
  const [failing, succeeding] = [random.pick([15, 60, 200, 500]), random.pick([40, 200, 500])];
  const timing = random.pick(['mixed', 'after', 'middle']);
  const start = timing === 'after' ? succeeding : Math.floor(succeeding / 2);
  const skipped = random.pick([0, 0, 3]);
  const incident: Incident = { failures: [], successes: [] };
  for (let id = 0; id < failing + succeeding; id++) {
    const failed =
      timing === 'mixed' ? random.chance(failing / (failing + succeeding)) : id >= start && id < start + failing;
    // A sample of a large outage has only some of its jobs.
    for (let skip = 0; failed && skip < skipped; skip++) nextOrder();
    const order = nextOrder();
    plant(order, failed);
    incident[failed ? 'failures' : 'successes'].push({ id, createdAt: id, payload: JSON.stringify(order) });
  }
  return incident;
}

/** An incident with one reason. In some, a few failures lack it and a few successes have it. */
export function plantedIncident(seed: number) {
  const random = randomFrom(seed);
  const [reason, [clue, plant]] = Object.entries(REASONS)[seed % Object.keys(REASONS).length];
  const [inFailures, inSuccesses] = random.pick([
    [1, 0],
    [1, 0.004],
    [0.9, 0.01],
  ]);
  const incident = generate(
    random,
    (order, failed) => random.chance(failed ? inFailures : inSuccesses) && plant(order, random),
  );
  return { ...incident, reason, clue };
}

/** An incident in which the payloads do not matter. */
export function outage(seed: number) {
  return generate(randomFrom(seed), () => {});
}
