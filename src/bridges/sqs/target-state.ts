import type { QueueAttributeName } from '@aws-sdk/client-sqs';
import type { TargetState } from '../../core/bridges/bridge.ts';

type Attributes = Partial<Record<QueueAttributeName, string>>;

/** All the messages of a queue: those that are visible, in flight or delayed. */
export function lengthOf(attributes: Attributes): number {
  return (
    Number(attributes.ApproximateNumberOfMessages ?? 0) +
    Number(attributes.ApproximateNumberOfMessagesNotVisible ?? 0) +
    Number(attributes.ApproximateNumberOfMessagesDelayed ?? 0)
  );
}

/**
 * SQS does not count consumers, so a queue is taken to have none while messages are visible and none is in flight.
 * Messages in flight are part of the backlog, because a consumer can keep one for hours and then fail.
 *
 * `lagMs` is how old the counts may be.
 */
export function targetStateOf(attributes: Attributes, lagMs: number): TargetState {
  const receives = Number(JSON.parse(attributes.RedrivePolicy || '{}').maxReceiveCount ?? 1);
  const seconds = Number(attributes.DelaySeconds ?? 0) + Number(attributes.VisibilityTimeout ?? 0) * receives;
  return {
    consumed:
      Number(attributes.ApproximateNumberOfMessages) === 0 ||
      Number(attributes.ApproximateNumberOfMessagesNotVisible) > 0,
    backlog: lengthOf(attributes),
    settleMs: seconds * 1000 + lagMs,
  };
}
