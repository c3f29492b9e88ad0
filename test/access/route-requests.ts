import { idsOf, type Side } from './two-sides.ts';

/** A request for a route: its path with the query, and its body. A body of text is NDJSON. */
export type RouteRequest = readonly [path: string, body?: unknown];

/** Valid requests that aim a route at one side, by every means that it has of naming something. */
export function requestsFor(method: string, template: string, side: Side): RouteRequest[] {
  return pathsOf(template, side).flatMap((path) => variantsOf(`${method} ${template}`, path, side));
}

function pathsOf(template: string, side: Side): string[] {
  const path = template.replace('{queue}', side.queue).replace('{name}', side.mark);
  const withId = (...ids: string[]) => ids.map((id) => path.replace('{id}', id));
  if (!path.includes('{id}')) return [path];
  if (path.includes('/causes/')) return withId(side.cause);
  if (path.includes('/replays/')) return withId(side.replay);
  return /users|tokens/.test(path) ? withId(side.mark) : withId(...idsOf(side));
}

function variantsOf(route: string, path: string, side: Side): RouteRequest[] {
  const { mark, queue, group } = side;
  const ids = idsOf(side);
  const queries = (...texts: string[]) => texts.map((text): RouteRequest => [`${path}?${text}`]);
  const bodies = (...values: unknown[]) => values.map((body): RouteRequest => [path, body]);
  const filters = [{}, { queue }, { group }, { q: mark }, { where: [`note=${mark}`] }, { cause_id: side.cause }];
  const searches = [
    '',
    `queue=${queue}`,
    `group=${group}`,
    `q=${mark}`,
    `where=note%3D${mark}`,
    `text=${mark}`,
    `where=$headers.x-note%3D${mark}`,
  ];
  const is = (pattern: RegExp) => pattern.test(route);

  if (is(/^GET \S+\/(dlq|jobs|export)$/))
    return queries(...[...searches, `ids=${ids}`, `q=${side.pending}`].map((search) => `status=all&${search}`));
  if (is(/^GET \S+\/causes$/)) return queries(...searches, `cause_id=${side.cause}`);
  if (is(/^GET \S+\/(stats|insights)$/)) return queries('', `queue=${queue}`);
  if (is(/^GET \S+\/audit$/)) return queries('limit=200', `target=${side.discarded}`, `actor=${mark}`);
  if (is(/^GET \S+\/replays$/)) return queries('', 'open=true');
  if (is(/payload-values$/)) return queries(`ids=${ids}&path=note`);
  if (is(/\/find$/)) return queries(`key=${mark}-key`);
  if (is(/\/groups\/state$/)) return queries(`group=${group}`);
  if (is(/\/cron$/)) return queries('cron=0+0+*+*+*');
  if (is(/^GET /)) return [[path]];

  if (is(/-matching$/)) {
    const status = is(/discard|remove/) ? 'all' : undefined;
    const asked = filters.flatMap((filter) => [
      { filter: { ...filter, status }, dry_run: true },
      // With as_of, any smaller count is accepted, so this takes whatever the caller can reach.
      { filter: { ...filter, status }, confirm_count: 1000, as_of: '2999-01-01T00:00:00Z' },
    ]);
    const replays = [
      { dry_run: true, patch: { note: 'patched' } },
      { dry_run: true, replay_id: side.replay },
    ];
    const queued = { filter: { status: 'queued' }, confirm_count: 1000, as_of: '2999-01-01T00:00:00Z' };
    return bodies(...(is(/replay/) ? replays : []), ...asked, ...(status ? [queued] : []));
  }
  // An erasure that matches no job still erases texts, so a count of 0 is a real one for what is outside the scope.
  if (is(/\/erase$/))
    return bodies(
      ...[...filters.slice(1), { ids }].flatMap((filter) => [
        { filter, dry_run: true },
        { filter, confirm_count: 0 },
      ]),
    );
  if (is(/retry-waiting$/)) return bodies(...filters.map((filter) => ({ filter })));
  if (is(/\/dlq\/(replay|discard|restore|undo|remove)$/)) return bodies({ ids });
  if (is(/\/dlq\/edit$/)) return bodies(JSON.stringify({ id: side.pending, payload: { note: 'edited' } }));
  if (is(/\/dlq\/import$/)) return bodies('');
  if (is(/\{id\}\/replay$/)) return bodies({ payload: { note: 'edited' } }, {});
  if (is(/^PATCH \S+\/jobs/)) return bodies({ priority: 'high' });
  if (is(/\{queue\}\/cancel$/)) return bodies({ key: `${mark}-key` });
  if (is(/\/groups\//)) return bodies({ group });
  if (is(/\{queue\}\/failures$/)) return bodies({ payload: { tenant: group }, error: { message: 'Added' } });
  if (is(/\{queue\}\/jobs$/)) return bodies({ tenant: group });
  if (is(/\{queue\}\/renew$/)) return bodies({ receipts: ['none'] });
  if (is(/\{queue\}\/settle$/)) return bodies({ outcomes: [] });
  if (is(/^POST \S+\/schedules$/)) return bodies({ name: `new-${queue}`, queue, cron: '0 0 1 1 *' });
  if (is(/^PATCH \S+\/schedules/)) return bodies({ retries: 1 });
  if (is(/^POST \S+\/tokens$/)) return bodies({ name: 'wider', role: 'admin' });
  if (is(/^POST \S+\/users$/)) return bodies({ name: 'wider', role: 'admin', password: 'a long enough password' });
  if (is(/^PATCH \S+\/users/)) return bodies({ role: 'operator' });
  return [[path]];
}
