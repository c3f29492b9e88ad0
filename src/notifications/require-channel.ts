import { RepriseError } from '../core/reprise-error.ts';
import { suggest } from '../core/validate.ts';
import type { ListedChannel } from '../store/queries/notifications/channel-directory.ts';
import type { Store } from '../store/store.ts';

/** The channel, if any process has declared it. Otherwise it throws an error with this code. */
export async function requireChannel(
  store: Store,
  name: string,
  code: 'invalid_input' | 'not_found',
): Promise<ListedChannel> {
  const channels = await store.channels.list({ fresh: true });
  const channel = channels.find((other) => other.name === name);
  if (channel) return channel;
  const names = channels.map((other) => other.name);
  const hint = names.length > 0 ? suggest(name, names) : 'Declare it first, in reprise.yaml or in code.';
  throw new RepriseError(code, `There is no channel "${name}". ${hint}`);
}
