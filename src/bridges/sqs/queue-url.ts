/** Whether a queue is in AWS, and not in an emulator. */
export function isInAws(url: string): boolean {
  return /\.(amazonaws\.com(\.cn)?|api\.aws)$/.test(new URL(url).hostname);
}

/**
 * The AWS SDK's settings for a queue. The SDK finds a region's usual address itself, so that its own settings for
 * endpoints still apply.
 */
export function addressOf(url: string): { region?: string; endpoint?: string } {
  const { hostname, origin } = new URL(url);
  const region = isInAws(url) ? /(?:^|\.)([a-z]{2,4}(?:-[a-z]+)+-\d+)\./.exec(hostname)?.[1] : undefined;
  if (region === undefined) return { endpoint: origin };
  return hostname.startsWith(`sqs.${region}.amazonaws.`) ? { region } : { region, endpoint: origin };
}

export function queueNameOf(url: string): string {
  return url.slice(url.lastIndexOf('/') + 1);
}

export function isFifo(url: string): boolean {
  return url.endsWith('.fifo');
}

/** The URL of the queue that an ARN names. A source queue is always in the region of its dead-letter queue. */
export function urlOfArn(arn: unknown, deadLetters: string): string | undefined {
  const [, account, name] = /^arn:[\w-]+:sqs:[\w-]+:([\w-]+):([\w-]+(?:\.fifo)?)$/.exec(String(arn)) ?? [];
  return name && new URL(`../${account}/${name}`, deadLetters).href;
}
