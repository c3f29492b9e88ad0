// One process of the rate-limit scenario. Tells its parent when it is ready, and when told to stop, how many jobs it
// delivered.
import { createReprise } from 'reprise-queue';
import { QUEUE } from '../systems/connection.ts';

const [database, url = ''] = process.argv.slice(2);
const reprise = await createReprise({ database });
let delivered = 0;
reprise.on('succeeded', () => delivered++);
reprise.queue(QUEUE, { webhook: { url }, rateLimit: { max: 100, per: '1s' } });

process.on('message', () => void reprise.close().then(() => process.send?.(delivered)));
process.on('disconnect', () => process.exit(0));
process.send?.('ready');
