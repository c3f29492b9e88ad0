// Sends order events to three customers through one queue. One customer is down, and another drops a request.
// Run it with `node examples/customer-webhooks.mjs`. It plays the customers too, on a loopback port.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createReprise } from 'reprise-queue';

let hasDroppedOne = false;
const receivers = createServer(async (request, response) => {
  const { customer, order, type } = await json(request);
  const drops = customer === 'globex' && !hasDroppedOne;
  hasDroppedOne ||= drops;
  const status = drops || request.url === '/old-server' ? 503 : 200;
  console.log(`${customer} answered ${status} to ${type} of order ${order}`);
  response.writeHead(status).end();
});
await once(receivers.listen(0, '127.0.0.1'), 'listening');

const endpointAt = (path) => ({
  url: `http://127.0.0.1:${receivers.address().port}${path}`,
  secret: `whsec_${randomBytes(24).toString('base64')}`,
});

// In your program, this is a table in your database.
const customers = new Map([
  ['acme', endpointAt('/acme')],
  ['globex', endpointAt('/globex')],
  ['initech', endpointAt('/old-server')],
]);

const reprise = await createReprise({ database: 'example.db' });
const hooks = reprise.queue('hooks', {
  groups: { by: 'customer', concurrency: 5 },
  order: { by: 'order' },
  retry: { every: '500ms', maxRetries: 100 },
  webhook: {
    endpoint: async (job) => customers.get(job.group) ?? null,
    // Leave this out in production, where customers must not reach your own network.
    allowPrivate: ['127.0.0.1/32'],
  },
});

const send = async (customer) => {
  const jobs = await hooks.addMany(['created', 'paid', 'shipped'].map((type) => ({ customer, order: 1, type })));
  await hooks.result(jobs.at(-1).id);
};

const toInitech = send('initech');
await Promise.all([send('acme'), send('globex')]);

console.log('initech gives a new URL and secret');
customers.set('initech', endpointAt('/new-server'));
await toInitech;

await reprise.close();
receivers.close();
