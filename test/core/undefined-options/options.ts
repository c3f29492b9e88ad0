// Compiles only if every optional key of these options accepts undefined. An error names the keys that do not.
import type * as Public from 'reprise-queue';
import type { WorkerLimits, WorkerOptions } from 'reprise-queue/cloudflare';
import type { HandlerOptions } from 'reprise-queue/http';

type Refusing<Options> = Options extends object
  ? {
      [Key in keyof Options]-?: object extends Pick<Options, Key>
        ? Record<Key, undefined> extends Pick<Options, Key>
          ? never
          : Key
        : never;
    }[keyof Options]
  : never;

type LastArgument<Methods> = {
  [Name in keyof Methods]: Methods[Name] extends (...given: infer Given) => unknown
    ? Required<Given> extends [...unknown[], infer Last]
      ? Exclude<Last, readonly unknown[]>
      : never
    : never;
}[keyof Methods];

type Options =
  | Public.QueueOptions
  | Public.RetryOptions
  | NonNullable<Public.RetryOptions['exponential']>
  | Public.BreakerOptions
  | Public.WebhookOptions
  | Public.StepOptions
  | Public.MetaOptions
  | Public.Ga4Options
  | Public.GoogleAdsOptions
  | Public.Ga4Event
  | Public.GoogleAdsConversion
  | Public.Destination
  | Public.PipelineDestination
  | ConstructorParameters<typeof Public.RetryAfter>[1]
  | HandlerOptions
  | WorkerOptions
  | WorkerLimits
  | Public.RepriseOptions
  | Public.AddManyOptions<unknown>
  | LastArgument<Public.Queue<number>>
  | LastArgument<Public.Reprise>
  | LastArgument<Public.Dlq>
  | LastArgument<Public.Schedules>
  | LastArgument<Public.Notifications>
  | LastArgument<Public.Users>;

declare const refusing: Refusing<Options>;
export const none: never = refusing;

// @ts-expect-error The check itself must be able to fail.
export const found: never = {} as Refusing<{ strict?: number }>;
