import { z } from 'zod';
import { functionSchema } from '../validate.ts';
import { httpUrlSchema } from './webhook-options.ts';

/** An event in Segment's format, as it was received. */
export interface SourceEvent {
  readonly type?: string;
  readonly event?: string;
  readonly properties?: Readonly<Record<string, unknown>>;
  readonly context?: Readonly<Record<string, unknown>>;
  readonly [field: string]: unknown;
}

/** The options that every vendor's destination has. `Mapped` is what it makes of an event. */
export interface VendorOptions<Mapped> {
  /** Where the vendor's API is. */
  baseUrl?: string | undefined;
  /** The key of `context.consent.categoryPreferences` that stands for advertising. Default `Advertising`. */
  consentCategory?: string | undefined;
  /** The currency of amounts in events that name none. Default `USD`, as in Segment's specification. */
  defaultCurrency?: string | undefined;
  /** Changes or replaces the default mapping. What it returns is checked and hashed as usual. In code only. */
  map?: ((mapped: Mapped, event: SourceEvent) => Mapped) | undefined;
}

/** The error message never quotes the value, because it may be a secret. */
export const credentialSchema: z.ZodString = z
  .string()
  .trim()
  .regex(/^[\x21-\x7e]+$/, 'must be one word of ASCII text, and not empty');

const DIGITS = 'must be an id of digits, in quotes';

/** An id as a vendor's console shows it, which may be with hyphens. YAML reads one without quotes as a number. */
export const numericIdSchema: z.ZodType<string> = z
  .union([z.string(), z.int(DIGITS)], DIGITS)
  .transform((id) => String(id).replace(/(?<=\d)-/g, ''))
  .refine((id) => /^\d+$/.test(id), DIGITS);

export const currencySchema: z.ZodString = z
  .string()
  .regex(/^[A-Z]{3}$/, 'must be a code of three letters, such as EUR');

export const endpointSchema: z.ZodType<string> = httpUrlSchema
  .refine((url) => !/[?#]|\/\/[^/]*@/.test(url), 'must have no user, password, query or fragment')
  .transform((url) => url.replace(/\/+$/, ''));

export function vendorShape<Mapped>(): {
  [Key in keyof VendorOptions<Mapped>]-?: z.ZodOptional<z.ZodType<NonNullable<VendorOptions<Mapped>[Key]>>>;
} {
  return {
    baseUrl: endpointSchema.optional(),
    consentCategory: z.string().min(1).optional(),
    defaultCurrency: currencySchema.optional(),
    map: functionSchema<NonNullable<VendorOptions<Mapped>['map']>>(
      'must be a function, so it can be given in code only',
    ).optional(),
  };
}
