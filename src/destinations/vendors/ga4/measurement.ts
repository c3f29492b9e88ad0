import { type Ga4Event, type Ga4Options, ga4NameSchema } from '../../../core/destinations/ga4-options.ts';
import { cleanText } from '../../../core/text/clean-text.ts';
import { type EventReader, isRecord, wordsOfConsent } from '../event-reader.ts';
import { present } from '../mapped-fields.ts';
import { MOST_PARAMS, PAGE_LENGTHS, VALUE_LENGTH } from './measurement-rules.ts';
import { visitorIdsOf } from './visitor-ids.ts';

/** GA4's recommended events, by their names in Segment's specification. */
const RECOMMENDED_NAMES = {
  'Products Searched': 'search',
  'Product List Viewed': 'view_item_list',
  'Product Clicked': 'select_item',
  'Product Viewed': 'view_item',
  'Product Added': 'add_to_cart',
  'Product Removed': 'remove_from_cart',
  'Product Added to Wishlist': 'add_to_wishlist',
  'Cart Viewed': 'view_cart',
  'Checkout Started': 'begin_checkout',
  'Payment Info Entered': 'add_payment_info',
  'Order Completed': 'purchase',
  'Order Refunded': 'refund',
  'Signed Up': 'sign_up',
  'Signed In': 'login',
};

/** Properties that are sent under another name, that GA4 reserves, or that its terms forbid as personal. */
const NOT_PASSED_ON =
  /^(order_id|revenue|total|query|url|title|referrer|session_id|user_id|[gd]clid|[gw]braid|fb(c|p|clid)|ip|(first|last|full)_?name)$|email|phone|address/;

/** Matches an email address, including the URL-encoded form with %40. */
const EMAIL = /[^\s@=&?/]{1,64}(?:@|%40)[^\s@=&?/]{1,255}\.\w+/g;

/** The parameters of a page's address by which GA4 attributes a visit. */
const CAMPAIGN_PARAMETER = /^(utm_\w+|[gd]clid|[gw]braid|gclsrc|gad_\w+|srsltid)=/;

export function toMeasurement(event: EventReader, options: Ga4Options): Ga4Event {
  const given = event.lookUp(options.eventNames) ?? event.lookUp(RECOMMENDED_NAMES);
  const name = event.type === 'page' ? 'page_view' : (given ?? (event.name && asName(event.name)));
  const { clientId, sessionId } = visitorIdsOf(event);
  return {
    name,
    params: paramsOf(event, name, sessionId, options),
    timestamp_micros: event.time * 1000,
    client_id: clientId,
    user_id: event.text('user_id'),
    consent: consentOf(event, options),
  };
}

function consentOf(event: EventReader, { consentCategory }: Ga4Options): Ga4Event['consent'] {
  const words = wordsOfConsent(event.consent(consentCategory), 'GRANTED', 'DENIED');
  return words && { ad_user_data: words.adUserData, ad_personalization: words.adPersonalization };
}

function paramsOf(
  event: EventReader,
  name: string | undefined,
  sessionId: string | undefined,
  { defaultCurrency }: Ga4Options,
): Record<string, unknown> {
  const cut = (...paths: string[]): string | undefined => truncated(event.text(...paths));
  const items = event.products
    .map((product) =>
      present({
        item_id: cut(`${product}.product_id`, `${product}.sku`),
        item_name: cut(`${product}.name`),
        item_brand: cut(`${product}.brand`),
        item_category: cut(`${product}.category`),
        item_variant: cut(`${product}.variant`),
        price: event.number(`${product}.price`),
        quantity: event.number(`${product}.quantity`),
      }),
    )
    .filter((item) => item.item_id ?? item.item_name);
  const isPage = event.type === 'page';
  const location = event.pageUrl ?? event.text('properties.page_location');
  const title = event.text(
    'context.page.title',
    ...(isPage ? ['properties.title', 'name'] : []),
    'properties.page_title',
  );
  const referrer = event.text(
    'context.page.referrer',
    ...(isPage ? ['properties.referrer'] : []),
    'properties.page_referrer',
  );
  const params = new Map<string, unknown>(
    Object.entries(
      present({
        // GA4 counts one purchase for each transaction id, which makes one that is sent twice harmless.
        transaction_id: truncated(event.orderId ?? (name === 'purchase' ? event.id : undefined)),
        value: event.value,
        currency: event.currency(defaultCurrency),
        items: items.length > 0 ? items : undefined,
        search_term: withoutEmails(event.text('properties.query'), VALUE_LENGTH),
        page_location: withoutEmails(location && withCampaignFirst(location), PAGE_LENGTHS.page_location),
        page_title: withoutEmails(title, PAGE_LENGTHS.page_title),
        page_referrer: withoutEmails(referrer, PAGE_LENGTHS.page_referrer),
        session_id: sessionId,
        // Without this parameter, GA4 does not count the user as active.
        engagement_time_msec: event.number('properties.engagement_time_msec') ?? 1,
      }),
    ),
  );
  const { properties } = event.source;
  for (const [key, value] of Object.entries(isRecord(properties) ? properties : {})) {
    const param = asName(key);
    const snake = param.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toLowerCase();
    if (params.size === MOST_PARAMS) break;
    if (params.has(snake) || param === 'items' || NOT_PASSED_ON.test(snake) || typeof value === 'object') continue;
    const scalar = typeof value === 'number' ? value : truncated(String(value));
    if (scalar !== '' && prefixToScan(String(value)).search(EMAIL) === -1 && ga4NameSchema.safeParse(param).success)
      params.set(param, scalar);
  }
  return Object.fromEntries(params);
}

/** Converts text to a name that GA4 accepts. A name made only of letters, digits and underscores is not changed. */
function asName(text: string): string {
  if (/^\w+$/.test(text)) return text;
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  return plain.match(/[\p{L}\p{N}]+/gu)?.join('_') ?? text;
}

/**
 * If a URL is too long for GA4, moves its campaign parameters to the front of the query, so that they survive the cut.
 */
function withCampaignFirst(address: string): string {
  if (address.length <= PAGE_LENGTHS.page_location) return address;
  return address.replace(/^([^?#]*\?)([^#]+)/, (_, path: string, query: string) => {
    const isOfCampaign = (parameter: string): number => Number(CAMPAIGN_PARAMETER.test(parameter));
    const parameters = query.split('&').sort((a, b) => isOfCampaign(b) - isOfCampaign(a));
    return path + parameters.join('&');
  });
}

/** A text with its emails redacted, and cut to `length`. */
function withoutEmails(text: string | undefined, length: number): string | undefined {
  return text && cleanText(prefixToScan(text, length).replace(EMAIL, '(redacted)'), length);
}

/** The start of a text, long enough to contain the whole of an email address that begins within `length` characters. */
function prefixToScan(text: string, length = VALUE_LENGTH): string {
  return text.slice(0, 5 * length);
}

function truncated(text: string | undefined): string | undefined {
  return text && cleanText(text, VALUE_LENGTH);
}
