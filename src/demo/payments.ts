import { randomUUID } from 'node:crypto';

/** What the shop posts to its payment provider. */
export interface Payment {
  readonly message_id: string;
  readonly amount: number;
  readonly currency: string;
  readonly customer: { readonly name: string; readonly email?: string; readonly country: string };
  readonly items: readonly { readonly sku: string; readonly quantity: number }[];
}

const CURRENCIES = ['EUR', 'USD', 'GBP'];
const COUNTRIES = ['DE', 'US', 'GB', 'FR', 'NL'];

/** The payment for an order. Some are in yen, some have the country "UK" for "GB", and test orders have no email. */
export function paymentOf(number: number): Payment {
  const email = number % 23 === 0 ? undefined : `user-${number % 97}@example.com`;
  return {
    message_id: `payment-${number}`,
    amount: 20 + (number % 180),
    currency: number % 7 === 0 ? 'JPY' : (CURRENCIES[number % 3] as string),
    customer: {
      name: `User ${number % 97}`,
      email,
      country: number % 11 === 0 ? 'UK' : (COUNTRIES[number % 5] as string),
    },
    items: Array.from({ length: 1 + (number % 2) }, (_, line) => ({ sku: `A${(number + line) % 13}`, quantity: 1 })),
  };
}

/** The body with which the provider refuses a payment, or null if it takes it. */
export function refusalOf(payload: string, yenDisabled: boolean): string | null {
  // A user of the demo may have edited the payload into any JSON.
  const { currency, customer }: Partial<Payment> = JSON.parse(payload || '{}') ?? {};
  const message =
    (!customer?.email && 'A receipt needs an email address') ||
    (customer?.country === 'UK' && 'The country is not a known code') ||
    (currency === 'JPY' && yenDisabled && 'This currency is not enabled for your account');
  return message ? JSON.stringify({ error: { message }, request_id: randomUUID() }) : null;
}
