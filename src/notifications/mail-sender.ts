import { LRUCache } from 'lru-cache';
import type { Mask } from '../core/access/redactor.ts';
import { permanentError, retryableError } from '../destinations/faults.ts';
import type { Mailer } from '../destinations/mailer.ts';
import { maskError } from '../destinations/receiver-mask.ts';
import type { Message } from './compose.ts';
import { asPlainText } from './formats.ts';

/** Sends messages as mail. A message has failed until every recipient has been accepted. */
export function mailSender(mailer: Mailer, mask: Mask): (message: Message) => Promise<void> {
  // For each message id, the recipients who were refused while others were accepted. A retry goes only to them. This is
  // kept in memory, so a retry in another process goes to all recipients again.
  const missing = new LRUCache<string, readonly string[]>({ max: 1000 });
  return async (message) => {
    const { id, title } = message;
    const onlyTo = missing.get(id);
    const mail = { id, subject: `[Reprise] ${title}`, text: asPlainText(message), onlyTo };
    const { accepted, refused } = await mailer(mail).catch((error: unknown) => {
      throw maskError(error, mask);
    });
    if (refused.length === 0) {
      missing.delete(id);
      return;
    }
    const named = `The mail server refused ${refused.map(({ address, reply }) => `${address} (${mask(reply)})`).join(', ')}`;
    // A server that refuses everyone is more likely to be set up wrongly, which may be fixed before the retries end.
    if (accepted === 0 && !onlyTo) throw retryableError('EENVELOPE', named);
    missing.set(
      id,
      refused.map(({ address }) => address),
    );
    const fail = refused.every(({ status }) => status >= 500) ? permanentError : retryableError;
    throw fail('EENVELOPE', `${named}. It accepted the other recipients`);
  };
}
