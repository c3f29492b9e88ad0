import { Pause, Play, Zap } from 'lucide-react';
import type { ReactNode } from 'react';
import { call, isRefusal } from '../../api/client.ts';
import { useAction } from '../../api/use-action.ts';
import { Button } from '../../ui/button.tsx';
import { toast } from '../../ui/toasts.tsx';
import type { Schedule } from './schedule-words.ts';

/**
 * The buttons Run now, and Pause or Resume. They also work for a schedule that is declared in code or in reprise.yaml.
 */
export function ScheduleControls({ schedule, small }: { schedule: Schedule; small?: boolean }): ReactNode {
  const { name, status } = schedule;
  const active = status === 'active';
  const toggle = useAction(() => call(`POST /admin/schedules/{id}/${active ? 'pause' : 'resume'}`, { id: name }), {
    onDone: (after) =>
      toast(
        after.status === 'active'
          ? `Resumed ${name}, from its next tick.`
          : `Paused ${name}. Ticks that pass meanwhile are not made up.`,
      ),
  });
  const run = useAction(() => call('POST /admin/schedules/{id}/run', { id: name }), {
    inline: true,
    onDone: ({ job_id }) => toast(`Added ${job_id}, a run of ${name}.`),
  });
  const explain = (error: Error): void => {
    const rule = isRefusal(error, 'run_unfinished') ? 'No run was added, as runs never overlap. ' : '';
    toast(rule + error.message, { tone: 'danger' });
  };
  return (
    <>
      <Button small={small} icon={Zap} busy={run.isPending} onClick={() => run.mutate(undefined, { onError: explain })}>
        Run now
      </Button>
      <Button
        small={small}
        className="schedule-toggle"
        variant={status === 'suspended' ? 'primary' : 'plain'}
        icon={active ? Pause : Play}
        busy={toggle.isPending}
        onClick={() => toggle.mutate()}
      >
        {active ? 'Pause' : 'Resume'}
      </Button>
    </>
  );
}
