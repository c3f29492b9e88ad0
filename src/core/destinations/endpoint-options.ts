import { z } from 'zod';
import { secretListSchema } from '../access/secret-list.ts';
import type { Job } from '../jobs/job.ts';
import { functionSchema, sayRequired, strict } from '../validate.ts';
import { addressRangeSchema } from './address-policy.ts';
import { type WebhookOptions, webhookSchemaWith, webhookShape } from './webhook-options.ts';

/** Where one attempt is posted. Its `secret` replaces the queue's, and its `headers` are added to the queue's. */
export interface Endpoint {
  url: string;
  secret?: WebhookOptions['secret'] | null;
  headers?: WebhookOptions['headers'] | null;
}

/** A webhook whose receiver is found at each attempt, as when customers choose their own URLs. In code only. */
export interface EndpointOptions<Payload = unknown> extends Omit<WebhookOptions, 'url'> {
  /** Nothing that it returns is stored. Null is a permanent failure, and what it throws fails the attempt as usual. */
  endpoint(job: Job<Payload>): Endpoint | null | undefined | PromiseLike<Endpoint | null | undefined>;
  /** CIDR ranges that may be connected to although they are not public, such as `10.1.0.0/16`. */
  allowPrivate?: readonly string[] | undefined;
}

const { url, ...sharedShape } = webhookShape;

export const endpointSchema: z.ZodType<Endpoint> = strict({
  url,
  secret: sharedShape.secret.nullable(),
  headers: sharedShape.headers.nullable(),
});

const endpointOptionsSchema: z.ZodType<EndpointOptions> = strict(
  {
    ...sharedShape,
    endpoint: functionSchema<EndpointOptions['endpoint']>('must be a function, so it can be given only in code'),
    allowPrivate: z.array(addressRangeSchema).optional(),
  },
  new Map([['url', 'Give either url or endpoint.']]),
);

/** The form of its secret depends on the queue's `inbound`, so the queue's schema checks that. */
const fixedWebhookSchema = webhookSchemaWith(secretListSchema(z.string().min(1, 'must not be empty')));

/** A queue's `webhook`. This is not a union schema, because the errors of a union would not say which option is wrong. */
export const queueWebhookSchema: z.ZodType<WebhookOptions | EndpointOptions> = z
  .unknown()
  .transform((value, context) => {
    const schema = Object(value).endpoint === undefined ? fixedWebhookSchema : endpointOptionsSchema;
    const parsed = schema.safeParse(value, { error: sayRequired, reportInput: true });
    for (const issue of parsed.error?.issues ?? []) context.addIssue({ ...issue });
    return parsed.data ?? z.NEVER;
  });
