import { z } from 'zod';
import { type Ga4Event, ga4EventNameSchema, ga4NameSchema } from '../../../core/destinations/ga4-options.ts';
import { currencySchema } from '../../../core/destinations/vendor-options.ts';
import { strict } from '../../../core/validate.ts';
import { amountSchema, present } from '../mapped-fields.ts';

export const MOST_PARAMS = 25;
export const VALUE_LENGTH = 100;

/** The parameters whose values may be longer. */
export const PAGE_LENGTHS = { page_location: 1000, page_referrer: 420, page_title: 300 } as const;

const STANDARD_ITEM_FIELD =
  /^(item_(id|name|brand|variant|category[2-5]?|list_(id|name))|affiliation|coupon|discount|index|location_id|price|quantity|creative_(name|slot)|promotion_(id|name))$/;

const scalar = (longest: number): z.ZodType<string | number | boolean> =>
  z.union(
    [z.string().max(longest), z.number(), z.boolean()],
    `must be a number, or text of up to ${longest} characters`,
  );

/**
 * Adds a check of each field's name to a schema. Zod's own message for an invalid key does not say what is wrong with
 * it.
 */
function named<Fields extends object>(
  schema: z.ZodType<Fields>,
  names: z.ZodString = ga4NameSchema,
): z.ZodType<Fields> {
  return schema.superRefine((fields, context) => {
    for (const key of Object.keys(fields))
      for (const { message } of names.safeParse(key).error?.issues ?? [])
        context.addIssue({ code: 'custom', path: [key], message });
  });
}

const fewEnough = (fields: object): boolean => Object.keys(present({ ...fields })).length <= MOST_PARAMS;

const itemSchema = named(z.record(z.string(), scalar(VALUE_LENGTH).optional()))
  .refine((item) => item.item_id ?? item.item_name, 'needs an item_id or an item_name')
  .refine(
    (item) => Object.keys(item).filter((key) => !STANDARD_ITEM_FIELD.test(key)).length <= 10,
    'has more than 10 custom parameters',
  );

const paramsSchema = z
  .object({
    value: amountSchema.optional(),
    currency: currencySchema.optional(),
    items: z.array(itemSchema).optional(),
    page_location: scalar(PAGE_LENGTHS.page_location).optional(),
    page_referrer: scalar(PAGE_LENGTHS.page_referrer).optional(),
    page_title: scalar(PAGE_LENGTHS.page_title).optional(),
  })
  .catchall(scalar(VALUE_LENGTH).optional());

const userPropertyName = ga4NameSchema
  .max(24, 'must be up to 24 characters')
  .regex(/^(?!(first_(open|visit)_time|first_open_after_install|last_deep_link_referrer|user_id)$)/, 'is reserved');

const agreement = z.enum(['GRANTED', 'DENIED']).optional();

/** GA4 answers 2xx to anything and drops what it cannot take, so its rules are checked here. */
export const measurementSchema: z.ZodType<Ga4Event> = strict({
  name: z.string('is missing').pipe(ga4EventNameSchema),
  params: named(paramsSchema).refine(fewEnough, `has more than ${MOST_PARAMS} parameters`),
  timestamp_micros: z.int(),
  client_id: z.string('is missing: the event needs an anonymousId or a userId').min(1),
  user_id: z.string().min(1).optional(),
  consent: strict({ ad_user_data: agreement, ad_personalization: agreement }).optional(),
  user_properties: named(z.record(z.string(), strict({ value: scalar(36) })), userPropertyName)
    .refine(fewEnough, `has more than ${MOST_PARAMS} properties`)
    .optional(),
  ip_override: z.string().optional(),
  user_agent: z.string().optional(),
});
