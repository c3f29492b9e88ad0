import type { ReactNode } from 'react';
import { href } from '../../routing/location.ts';
import { Notice } from '../../ui/notice.tsx';
import { Time } from '../../ui/time.tsx';
import type { Queue } from './policy-words.ts';

/** Says why each of the queues' bridges is down. Their dead letters do not come in, so no count would show it. */
export function BridgeBanner({ queues }: { queues: readonly Queue[] }): ReactNode {
  return queues.map(
    ({ name, bridge }) =>
      bridge?.down_since && (
        <Notice key={name} tone="danger">
          <b>
            The bridge of <a href={href(['queues', name])}>{name}</a> went down <Time at={bridge.down_since} />.
          </b>{' '}
          Its dead letters stay in the broker, and Reprise keeps trying. {bridge.error}
        </Notice>
      ),
  );
}
