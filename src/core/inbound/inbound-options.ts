import { z } from 'zod';
import { listSecrets, type SecretList, secretListSchema } from '../access/secret-list.ts';
import { signingKeyOf } from '../destinations/webhook-options.ts';
import { LIMITS } from '../limits.ts';
import { exactText } from '../name.ts';
import { strict } from '../validate.ts';

const SENDERS = ['stripe', 'github', 'shopify', 'standard'] as const;
export type Sender = (typeof SENDERS)[number];

/** Opens `POST /v1/inbound/{queue}` to one sender of webhooks. */
export interface InboundOptions {
  /** Whose way of signing is checked. `standard` is Standard Webhooks. */
  verify: Sender;
  /** The sender's signing secret. While it is being changed, give a list with the current one first. */
  secret: SecretList;
}

export const inboundSchema: z.ZodType<InboundOptions> = strict({
  verify: z.enum(SENDERS),
  secret: secretListSchema(exactText(LIMITS.keyLength)),
}).superRefine(({ verify, secret }, context) => {
  const message = secret.map((one) => problemOfSecret(verify, one)).find(Boolean);
  if (message) context.addIssue({ code: 'custom', path: ['secret'], message });
});

export function secretsOfInbound({ secret }: InboundOptions): readonly string[] {
  return listSecrets(secret);
}

/** Why this cannot be one of the sender's secrets, if it cannot. */
export function problemOfSecret(sender: Sender, secret: string): string | undefined {
  if (sender === 'stripe' && /^[sprs]k_(live|test)_/.test(secret))
    return 'is an API key. Use the signing secret of the webhook endpoint, which starts with "whsec_"';
  const key = signingKeyOf(secret);
  if (sender === 'standard' && (key === '' || !z.base64().safeParse(key).success)) return 'must be "whsec_" and base64';
  return undefined;
}
