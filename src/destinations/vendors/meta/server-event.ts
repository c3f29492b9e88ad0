import { z } from 'zod';
import { ACTION_SOURCES, type MetaEvent, type MetaOptions } from '../../../core/destinations/meta-options.ts';
import { currencySchema } from '../../../core/destinations/vendor-options.ts';
import type { EventReader } from '../event-reader.ts';
import { amountSchema, present } from '../mapped-fields.ts';
import { toUserData, userDataSchema } from './user-data.ts';

/** Meta's standard events, by their names in Segment's specification. */
const STANDARD_NAMES = {
  'Products Searched': 'Search',
  'Product Viewed': 'ViewContent',
  'Product Added': 'AddToCart',
  'Product Added to Wishlist': 'AddToWishlist',
  'Checkout Started': 'InitiateCheckout',
  'Payment Info Entered': 'AddPaymentInfo',
  'Order Completed': 'Purchase',
  'Signed Up': 'CompleteRegistration',
};

export function toServerEvent(event: EventReader, options: MetaOptions): MetaEvent {
  const { pageUrl, time } = event;
  const userData = toUserData(event, time);
  const contents = event.products
    .map((product) => ({
      id: event.text(`${product}.product_id`, `${product}.sku`),
      quantity: event.number(`${product}.quantity`) ?? 1,
      item_price: event.number(`${product}.price`),
    }))
    .filter(({ id }) => id !== undefined);
  const source = options.actionSource ?? (pageUrl && userData.client_user_agent ? 'website' : 'other');
  const name = event.lookUp(options.eventNames) ?? event.lookUp(STANDARD_NAMES) ?? event.name;
  return {
    event_name: event.type === 'page' ? 'PageView' : name,
    event_time: Math.floor(time / 1000),
    event_id: event.text('properties.event_id') ?? event.id,
    action_source: event.text('properties.action_source') ?? source,
    event_source_url: pageUrl,
    opt_out: event.consent(options.consentCategory).adPersonalization === false || undefined,
    user_data: userData,
    custom_data: present({
      value: event.value,
      currency: event.currency(options.defaultCurrency),
      order_id: event.orderId,
      search_string: event.text('properties.query'),
      ...(contents.length > 0 && { contents, content_type: 'product' }),
    }),
  };
}

/**
 * Meta refuses a whole request if one event in it is invalid, so each event is validated as far as possible before it
 * is sent.
 */
export const serverEventSchema: z.ZodType<MetaEvent> = z
  .looseObject({
    event_name: z.string('is missing').min(1),
    event_time: z.int(),
    event_id: z.string().min(1),
    action_source: z.enum(ACTION_SOURCES),
    event_source_url: z.string().optional(),
    opt_out: z.boolean().optional(),
    user_data: userDataSchema,
    custom_data: z.looseObject({ value: amountSchema.optional(), currency: currencySchema.optional() }).optional(),
  })
  .refine(
    (event) => event.action_source !== 'website' || (event.event_source_url && event.user_data.client_user_agent),
    'a website event needs context.page.url and context.userAgent',
  )
  .refine(
    ({ event_name, custom_data }) =>
      event_name !== 'Purchase' || (custom_data?.value !== undefined && custom_data.currency),
    'a Purchase needs a value and a currency',
  );
