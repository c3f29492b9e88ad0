// The panel and the API under /ops in a Hono app, for users whom the app signs in itself.
// Run it with `ADMIN_PASSWORD='at least twelve letters' node examples/hono.mjs`, and sign in as admin.
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { basicAuth } from 'hono/basic-auth';
import { createReprise } from 'reprise-queue';
import { createHandler } from 'reprise-queue/http';

const password = process.env.ADMIN_PASSWORD;
if (!password) throw new Error("Set ADMIN_PASSWORD to the admin's password.");

const reprise = await createReprise({ database: 'example.db' });
const emails = reprise.queue('emails', { retry: { delays: ['10s'] } });
emails.work(({ payload }) => {
  if (!payload.to) throw new Error('The email has no recipient');
});

// `authorize` gives { name, role }, or nothing to refuse. Its second argument is whatever the handler was given.
const handler = createHandler(reprise, { basePath: '/ops', authorize: (_request, context) => context.get('user') });

const app = new Hono();
// Your own sign-in goes here.
const onAuthSuccess = (context, name) => context.set('user', { name, role: 'admin' });
app.use('/ops/*', basicAuth({ username: 'admin', password, onAuthSuccess }));
app.all('/ops/*', (context) => handler(context.req.raw, context));
app.post('/emails', async (context) => context.json(await emails.add(await context.req.json()), 202));

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(process.env.PORT ?? 3000) }, ({ port }) => {
  console.log(`The panel is at http://127.0.0.1:${port}/ops`);
});
