import { expect, test } from 'vitest';
import { ROLES } from '../../src/core/access/role.ts';
import { ROUTES } from '../../src/http/routes/index.ts';
import { ROUTE_SCOPES, routeKey } from '../../src/http/scopes/route-scopes.ts';
import type { ScopeInput } from '../../src/index.ts';
import { describeEachStore } from '../support/stores.ts';
import { requestsFor } from './route-requests.ts';
import { idsOf, NOTHING, type Side, startTwoSides } from './two-sides.ts';

type Sides = Awaited<ReturnType<typeof startTwoSides>>;
type Send = ReturnType<Sides['as']>;

const SCOPES: [string, ScopeInput][] = [
  ['queues', { queues: ['billing-*'] }],
  ['queues and a group', { queues: ['billing-*'], group: '42' }],
  ['a group alone', { group: 42 }],
];

/** The routes of the OpenAPI document, as those that read and those that change. Deletions come last. */
async function routesOf(send: Send) {
  const { paths } = JSON.parse((await send('GET', '/openapi.json')).text);
  const all = Object.entries<object>(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method.toUpperCase(), path] as const),
  );
  expect(all).toHaveLength(ROUTES.length);
  const deletes = ([method, path]: readonly string[]) => Number(method === 'DELETE' || /remove|erase/.test(`${path}`));
  return {
    reads: all.filter(([method]) => method === 'GET'),
    changes: all.filter(([method]) => method !== 'GET').sort((a, b) => deletes(a) - deletes(b)),
  };
}

/** The marks and ids of these sides that a reply has, and that its request did not give. */
function leaksIn(reply: string, request: unknown, sides: readonly Side[]): string[] {
  const given: string[] = JSON.stringify(request).match(/[\w-]+/g) ?? [];
  // The audit log repeats the filters that the caller itself has sent.
  const words: string[] = reply.replace(/"actor":"user:walker"[^{}]*"filter":\{[^{}]*\}/g, '').match(/[\w-]+/g) ?? [];
  const isOf = (word: string, side: Side) =>
    word.includes(side.mark) || [...idsOf(side), side.cause, side.replay].includes(word);
  return words.filter((word) => !given.includes(word) && sides.some((side) => isOf(word, side)));
}

/** A reply with the side's own names taken out, so that two sides' replies can be compared. */
function withoutNames(reply: { status: number; text: string }, { group: _, mark, ...names }: Side) {
  const text = [...Object.values(names), mark].reduce((rest, name) => rest.replaceAll(name, 'NAME'), reply.text);
  return { status: reply.status, text };
}

async function stateOf({ reprise }: Sides, sides: readonly Side[]) {
  const { dlq, schedules, users, tokens, notifications } = reprise;
  const ofSide = async (side: Side) => [
    await dlq.jobs({ queue: side.queue, group: side.group }),
    await Promise.all(idsOf(side).map((id) => reprise.job(id))),
    await dlq.getReplay(side.replay),
    await dlq.group(side.queue, side.group),
    (await dlq.queue(side.queue)).paused,
    await schedules.get(side.mark),
    await dlq.audit({ actor: `user:HIDDEN-${side.mark}` }),
  ];
  const all = [
    await Promise.all(sides.map(ofSide)),
    await users.list(),
    await tokens.list(),
    await notifications.list(),
  ];
  return JSON.stringify(all, null, 1);
}

test('every route in the table of scopes exists', () => {
  expect(ROUTES.map(routeKey)).toEqual(expect.arrayContaining([...ROUTE_SCOPES.keys()]));
});

describeEachStore('walking every route', (store) => {
  // D1 runs SQLite's SQL, and is slow to test. It is here for its own limits, which the admin's requests all meet.
  const isD1 = store.name === 'D1';

  test.each(isD1 ? SCOPES.slice(0, 2) : SCOPES)(
    'with %s, nothing outside is shown or changed',
    async (_, scope) => {
      const sides = await startTwoSides(store, scope.queues ? '42' : 'OUTSIDE-group');
      const { mine, neighbour, outside, as } = sides;
      const hasGroup = scope.group !== undefined;
      // Two groups of a queue share its name, so for a caller with a group the neighbour is aimed at too.
      const hidden = hasGroup ? [outside, neighbour] : [outside];
      const before = await stateOf(sides, hidden);
      const { reads, changes } = await routesOf(as({ role: 'admin' }));
      const answered = new Set<string>();

      for (const routes of [reads, changes])
        for (const role of isD1 ? ['admin' as const] : ROLES)
          for (const [method, template] of routes) {
            const send = as({ role, ...scope });
            for (const side of [...hidden, mine]) {
              const missing = requestsFor(method, template, NOTHING);
              for (const [index, request] of requestsFor(method, template, side).entries()) {
                const reply = await send(method, ...request);
                const label = `${role} ${method} ${JSON.stringify(request)}: ${reply.text.slice(0, 300)}`;
                expect.soft(reply.status, label).toBeLessThan(500);
                expect.soft(leaksIn(reply.text, request, hidden), label).toEqual([]);
                if (hasGroup) expect.soft(reply.text, label).not.toMatch(/HIDDEN|cause_[0-9a-f]{8}/);
                if (side === mine && reply.status < 300) answered.add(`${method} ${template}`);
                if (side === mine || !template.includes('{')) continue;
                const ofMissing = await send(method, ...(missing[index] as [string]));
                expect.soft(withoutNames(reply, side), label).toEqual(withoutNames(ofMissing, NOTHING));
              }
            }
          }

      expect(await stateOf(sides, hidden)).toBe(before);
      // Refusing everything would pass the checks above.
      const open = [...ROUTE_SCOPES].filter(([, { groupFields }]) => groupFields || !hasGroup).map(([key]) => key);
      expect(open.filter((key) => key.startsWith('GET') && !answered.has(key))).toEqual([]);
      expect([...answered]).toEqual(
        expect.arrayContaining(['POST /v1/admin/dlq/replay', 'POST /v1/admin/dlq/replay-matching']),
      );
      const isPublic = (key: string) => ROUTES.some((route) => routeKey(route) === key && route.role === 'open');
      expect([...answered].filter((key) => !open.includes(key) && !isPublic(key))).toEqual([]);
    },
    180_000,
  );

  test.skipIf(isD1)(
    'with no scope, the same requests show and change what is outside',
    async () => {
      const sides = await startTwoSides(store);
      const send = sides.as({ role: 'admin' });
      const before = await stateOf(sides, [sides.outside]);
      const { reads, changes } = await routesOf(send);
      const silent = [];
      let everything = '';
      for (const [method, template] of reads) {
        let text = '';
        for (const request of requestsFor(method, template, sides.outside))
          text += (await send(method, ...request)).text;
        if (leaksIn(text, null, [sides.outside]).length === 0) silent.push(template);
        everything += text;
      }
      for (const part of ['log', 'stack', 'step result', 'result'])
        expect(everything).toContain(`HIDDEN ${part} OUTSIDE`);
      // These give only numbers or fixed text.
      const nameless = /healthz|readyz|openapi|session|sign-on|cron|progress|stats|clues|groups\/state/;
      expect(silent.filter((path) => !nameless.test(path))).toEqual([]);

      for (const [method, template] of changes.filter(([, path]) =>
        /\/admin\/(dlq|jobs|queues|replays|schedules)/.test(path),
      )) {
        if (/import$/.test(template)) continue;
        for (const request of requestsFor(method, template, sides.outside)) {
          const { status, text } = await send(method, ...request);
          expect.soft([400, 403, 415], `${method} ${JSON.stringify(request)}: ${text}`).not.toContain(status);
        }
      }
      expect(await stateOf(sides, [sides.outside]).catch(() => 'deleted')).not.toBe(before);
    },
    60_000,
  );
});
