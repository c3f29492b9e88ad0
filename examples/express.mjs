// The panel and the API under /ops in an Express app, with Reprise's own accounts.
// Run it with `ADMIN_PASSWORD='at least twelve letters' node examples/express.mjs`, and sign in as admin.
import express from 'express';
import { createReprise } from 'reprise-queue';
import { createHandler, toNodeListener } from 'reprise-queue/http';

const reprise = await createReprise({ database: 'example.db' });
const emails = reprise.queue('emails', { retry: { delays: ['10s'] } });
emails.work(({ payload }) => {
  if (!payload.to) throw new Error('The email has no recipient');
});

if ((await reprise.users.list()).total === 0) {
  if (!process.env.ADMIN_PASSWORD) throw new Error("Set ADMIN_PASSWORD to the first admin's password.");
  await reprise.users.create({ name: 'admin', password: process.env.ADMIN_PASSWORD, role: 'admin' });
}

const app = express();
// Before any body parser, as Reprise keeps a payload's exact bytes.
app.use('/ops', toNodeListener(createHandler(reprise, { accounts: true })));
app.use(express.json());
app.post('/emails', async (request, response) => response.status(202).json(await emails.add(request.body ?? {})));

const server = app.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`The panel is at http://127.0.0.1:${server.address().port}/ops`);
});
