import { createWorker } from 'reprise-queue/cloudflare';
import { optionsOf } from './options.ts';

export default createWorker(optionsOf);
