/** What the name of every channel's queue starts with. */
export const CHANNEL_QUEUE_PREFIX = 'reprise:notify:';

/** The queue that holds a channel's notifications. */
export function queueOfChannel(name: string): string {
  return CHANNEL_QUEUE_PREFIX + name;
}

/** Whether a queue is a channel's, and so not one that users add to. */
export function isChannelQueue(queue: string): boolean {
  return queue.startsWith(CHANNEL_QUEUE_PREFIX);
}
