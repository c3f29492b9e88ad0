import type { Platform } from '../platform.ts';
import { guardedTransports } from './guarded-transports.ts';
import { fetchThroughProxy } from './proxy.ts';
import { runCommand } from './run-command.ts';
import { secureContextOf } from './secure-context.ts';
import { smtpMailer } from './smtp-mailer.ts';
import { undiciTransport } from './undici-transport.ts';

export const NODE_PLATFORM: Platform = {
  openTransport: undiciTransport,
  openGuardedTransports: guardedTransports,
  fetch: fetchThroughProxy,
  runCommand,
  openMailer: smtpMailer,
  secureContextOf,
};
