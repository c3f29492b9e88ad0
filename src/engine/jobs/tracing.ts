import {
  context,
  isSpanContextValid,
  type Link,
  type ProxyTracerProvider,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import type { Handler, Job } from '../../core/jobs/job.ts';
import { TRACEPARENT } from '../../core/jobs/job-extras.ts';

/** One attempt's span. */
export interface AttemptSpan {
  /** The handler, run with the span as the active one. */
  readonly handler: Handler;
  end(result: Result): void;
}

/** The active span as a W3C `traceparent`, if there is one. */
export function currentTraceparent(): string | undefined {
  const span = trace.getActiveSpan()?.spanContext();
  if (!span || !isSpanContextValid(span)) return undefined;
  return `00-${span.traceId}-${span.spanId}-${span.traceFlags.toString(16).padStart(2, '0')}`;
}

/** Reprise's tracer, or undefined while the application has set up none. Attempts then pay nothing for tracing. */
export function activeTracer(): Tracer | undefined {
  return (trace.getTracerProvider() as ProxyTracerProvider).getDelegateTracer?.('reprise-queue');
}

/** A retry may come days later, so each attempt is a trace of its own, linked to the one that added the job. */
export function startAttemptSpan(
  tracer: Tracer,
  handler: Handler,
  job: Pick<Job, 'id' | 'queue' | 'attempt'>,
  traceparent: string | undefined,
): AttemptSpan {
  const attributes = {
    'messaging.system': 'reprise',
    'messaging.operation.name': 'process',
    'messaging.operation.type': 'process',
    'messaging.destination.name': job.queue,
    'messaging.message.id': job.id,
    'reprise.attempt': job.attempt,
  };
  const span = tracer.startSpan(
    `process ${job.queue}`,
    { kind: SpanKind.CONSUMER, attributes, links: linksTo(traceparent) },
    ROOT_CONTEXT,
  );
  return {
    handler: (running) => context.with(trace.setSpan(ROOT_CONTEXT, span), () => handler(running)),
    end(result) {
      span.setAttribute('reprise.outcome', result.kind);
      if (result.kind === 'failed') {
        const { message, detail, code, step } = result.failure;
        span.setAttributes({ 'error.type': detail ?? code, 'reprise.step': step ?? undefined });
        span.setStatus({ code: SpanStatusCode.ERROR, message });
      }
      span.end();
    },
  };
}

function linksTo(traceparent: string | undefined): Link[] {
  const [, traceId = '', spanId = '', flags] = TRACEPARENT.exec(traceparent ?? '') ?? [];
  const linked = { traceId, spanId, traceFlags: Number(`0x${flags}`), isRemote: true };
  return isSpanContextValid(linked) ? [{ context: linked }] : [];
}
