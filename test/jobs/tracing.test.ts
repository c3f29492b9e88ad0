import { context, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { beforeEach, expect, it } from 'vitest';
import { openInstance } from '../conformance/instance.ts';
import { startReceiver } from '../support/receiver.ts';
import { startApi } from '../support/start-api.ts';
import { describeEachStore } from '../support/stores.ts';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
const tracer = trace.getTracer('shop');
beforeEach(() => exporter.reset());

const spansNamed = (wanted: string) => exporter.getFinishedSpans().filter(({ name }) => name === wanted);

describeEachStore('Tracing', (store) => {
  it('gives each attempt a span, linked to the one that added the job, also after an edit', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail', { retry: { delays: ['1m'] } });
    queue.work(async ({ payload, step }) => {
      await step('send', () => {
        if (payload === 'wrong') throw Object.assign(new Error('Busy'), { code: 503 });
      });
      tracer.startSpan('inside').end();
    });
    const adding = tracer.startSpan('checkout');
    const { traceId, spanId } = adding.spanContext();
    const { id } = await context.with(trace.setSpan(context.active(), adding), () => queue.add('wrong'));
    await reprise.advance('1m');
    await dlq.replay(id, { payload: 'right' });
    await reprise.drain();

    const spans = spansNamed('process mail');
    expect(spans.map(({ kind, attributes, links, status }) => ({ kind, attributes, links, status }))).toMatchObject(
      [1, 2, 3].map((attempt) => ({
        kind: SpanKind.CONSUMER,
        attributes: {
          'messaging.system': 'reprise',
          'messaging.operation.name': 'process',
          'messaging.message.id': id,
          'reprise.attempt': attempt,
        },
        links: [{ context: { traceId, spanId } }],
        status: attempt < 3 ? { code: SpanStatusCode.ERROR, message: 'Busy' } : { code: SpanStatusCode.UNSET },
      })),
    );
    expect(spans[0].attributes).toMatchObject({ 'error.type': '503', 'reprise.step': 'send' });
    expect(new Set([traceId, ...spans.map((span) => span.spanContext().traceId)]).size).toBe(4);
    expect(spansNamed('inside')[0].parentSpanContext).toEqual(spans[2].spanContext());
  });
});

it("links to a request's traceparent, ignores a malformed one, and passes the attempt's trace to a webhook", async () => {
  const { reprise, post } = await startApi();
  const { url, requests } = await startReceiver();
  reprise.queue('hooks', { webhook: { url } });
  const [traceId, spanId] = ['ab'.repeat(16), 'cd'.repeat(8)];
  for (const traceparent of [`00-${traceId}-${spanId}-01`, 'nonsense', `00-${'0'.repeat(32)}-${spanId}-01`]) {
    expect((await post('/v1/queues/hooks/jobs', 1, { traceparent })).status).toBe(202);
    await reprise.drain();
  }
  const spans = spansNamed('process hooks');
  expect(spans.map(({ links }) => links)).toMatchObject([[{ context: { traceId, spanId } }], [], []]);
  expect(requests.map(({ headers }) => headers.traceparent)).toEqual(
    spans.map((span) => `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`),
  );
});
