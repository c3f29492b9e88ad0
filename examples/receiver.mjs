// A webhook receiver for the starter reprise.yaml: `node examples/receiver.mjs [port]`. It prints what it gets.
// With ORDERS_SECRET set, it refuses any request that is not signed with that secret. Outside a clone, that needs
// `npm install standardwebhooks`.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const secret = process.env.ORDERS_SECRET;
const webhook = secret ? new (await import('standardwebhooks')).Webhook(secret) : null;

const server = createServer(async (request, response) => {
  const { headers } = request;
  try {
    // The signature covers the exact text, so check it before any parsing.
    const body = await text(request);
    webhook?.verify(body, headers);
    const signature = webhook ? 'signature verified' : 'signature not checked';
    print(`${headers['webhook-id']}, attempt ${headers['reprise-attempt']}, ${signature}: ${body}`);
    response.writeHead(204).end();
  } catch (error) {
    print(`Refused: ${error.message}`);
    response.writeHead(401).end(error.message);
  }
});

server.listen(Number(process.argv[2] ?? 7374), '127.0.0.1', () => {
  print(`Receiving on http://127.0.0.1:${server.address().port}`);
});

/** A terminal would obey the control characters in a request. */
function print(line) {
  console.log(line.replace(/\p{Control}/gu, ' '));
}
