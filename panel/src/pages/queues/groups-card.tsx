import { Pause, Play } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import { call } from '../../api/client.ts';
import type { Reply } from '../../api/endpoints.ts';
import { useAction } from '../../api/use-action.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { useUrlState } from '../../routing/use-url-state.ts';
import { useCan } from '../../shell/session.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Card } from '../../ui/page.tsx';
import { SearchBox } from '../../ui/search-box.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { actionsColumn, Table } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { toast } from '../../ui/toasts.tsx';

type Overview = Reply<'GET /admin/queues/{id}/groups'>;
type Group = Overview['largest'][number];
type ListName = 'largest' | 'failing' | 'held';

const POLL_MS = 3000;

const NONE: Record<ListName, string> = {
  largest: 'No group has jobs that wait for a turn',
  failing: 'No group has begun to fail. Those whose breaker has opened are under Held',
  held: 'No group is paused or has an open breaker',
};

/** A queue's largest, failing and held groups, and any other group by its name. */
export function GroupsCard({ queue }: { queue: string }): ReactNode {
  const [{ group }] = useUrlState();
  return (
    <Card flush title="Groups">
      <Loaded query={useRead('GET /admin/queues/{id}/groups', { id: queue, every: POLL_MS })}>
        {(overview) => <Lists key={group} queue={queue} overview={overview} linked={group} />}
      </Loaded>
    </Card>
  );
}

/** `linked` is the group that the page's URL names, as a notification's link does. */
function Lists({ queue, overview, linked }: { queue: string; overview: Overview; linked?: string }): ReactNode {
  const [list, setList] = useState<ListName>(overview.held_count > 0 ? 'held' : 'largest');
  const [name, setName] = useState(linked);
  const options = [
    { value: 'largest', label: 'Largest' },
    { value: 'failing', label: `Failing (${formatCount(overview.failing_count)})` },
    { value: 'held', label: `Held (${formatCount(overview.held_count)})` },
  ];
  const choose = (value: string): void => {
    setList(value as ListName);
    setName(undefined);
  };
  return (
    <>
      <div className="toolbar">
        <Segmented label="Groups to list" options={options} value={name ? '' : list} onChange={choose} />
        <SearchBox label="Find a group" placeholder="A group's exact name" value={name} onSearch={setName} />
      </div>
      {name ? (
        <OneGroup queue={queue} name={name} />
      ) : (
        <GroupTable queue={queue} groups={overview[list]} empty={<Empty title={NONE[list]} />} />
      )}
    </>
  );
}

function OneGroup({ queue, name }: { queue: string; name: string }): ReactNode {
  const query = useRead('GET /admin/queues/{id}/groups/state', { id: queue, input: { group: name }, every: POLL_MS });
  return <Loaded query={query}>{(group) => <GroupTable queue={queue} groups={[group]} />}</Loaded>;
}

function GroupTable({ queue, groups, empty }: { queue: string; groups: Group[]; empty?: ReactNode }): ReactNode {
  const canAct = useCan('operator');
  return (
    <Table<Group>
      label="Groups"
      columns={[
        {
          name: 'Group',
          wide: true,
          cell: ({ name }) =>
            name === null ? 'Jobs with no group' : <a href={href(['queues', queue], { group: name })}>{name}</a>,
        },
        { name: 'State', cell: (group) => <GroupState group={group} /> },
        { name: 'Due', width: 110, cell: ({ due, has_more_due }) => formatCount(due) + (has_more_due ? '+' : '') },
        { name: 'Running', width: 90, cell: ({ running }) => formatCount(running) },
        {
          name: 'Next probe',
          width: 120,
          cell: ({ breaker }) => (breaker?.next_probe_at ? <Time due at={breaker.next_probe_at} /> : '–'),
        },
        canAct && actionsColumn(130, (group) => <PauseGroupButton queue={queue} group={group} />),
      ]}
      rows={groups}
      rowKey={({ name }) => name ?? ''}
      empty={empty}
    />
  );
}

function GroupState({ group: { held, breaker } }: { group: Group }): ReactNode {
  if (held === 'paused') return <Badge tone="warning">Paused</Badge>;
  if (held === 'breaker')
    return (
      <>
        <Badge tone="danger">Breaker {breaker?.state}</Badge>
        <div className="muted small">{breaker?.reason}</div>
      </>
    );
  const failures = breaker?.recent_failures ?? 0;
  if (failures > 0) return <Badge tone="warning">{counted(failures, 'failure')} in a row</Badge>;
  return <Badge tone="success">Active</Badge>;
}

function PauseGroupButton({ queue, group: { name, paused } }: { queue: string; group: Group }): ReactNode {
  const which = name ?? 'the jobs with no group';
  const { mutate, isPending } = useAction(
    () => call(`POST /admin/queues/{id}/groups/${paused ? 'resume' : 'pause'}`, { id: queue, input: { group: name } }),
    {
      onDone: (after) =>
        toast(after.paused ? `Paused ${which}. Running jobs finish, and new ones wait.` : `Resumed ${which}.`),
    },
  );
  return (
    <Button small icon={paused ? Play : Pause} busy={isPending} onClick={() => mutate()}>
      {paused ? 'Resume' : 'Pause'}
    </Button>
  );
}
