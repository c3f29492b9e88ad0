import type { ChannelSettings } from '../core/channel-options.ts';
import type { Job } from '../core/job.ts';
import type { Redactor } from '../core/redactor.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { WebhookOptions } from '../core/webhook-options.ts';
import type { Platform } from '../destinations/platform.ts';
import { maskError, maskOfReceiver } from '../destinations/receiver-mask.ts';
import { Webhook } from '../destinations/webhook.ts';
import type { Message } from './compose.ts';
import { asPlainText, asSlack, asWebhook } from './formats.ts';

/** Sends messages to one channel. */
export interface Sender {
  /** `job` is one of those that the message stands for. */
  send(message: Message, job: Job): Promise<void>;
  close?(): Promise<void>;
}

export function openChannel(
  { email, slack, webhook }: ChannelSettings,
  { openMailer, openTransport }: Platform,
  redactor: Redactor,
): Sender {
  if (email) {
    if (!openMailer)
      throw new RepriseError('invalid_input', 'An e-mail channel needs Node. Use slack or webhook here.');
    const mailer = openMailer(email);
    const mask = maskOfReceiver(email, redactor);
    return {
      async send(message, job) {
        const { refused } = await mailer({
          id: message.id,
          subject: `[Reprise] ${message.title}`,
          text: asPlainText(message),
        }).catch((error: unknown) => {
          throw maskError(error, mask);
        });
        // A retry would send it again to all the others.
        if (refused.length > 0) job.log(`The server refused ${refused.join(', ')}`);
      },
    };
  }
  const receiver = new Webhook((slack ?? webhook) as WebhookOptions, openTransport, redactor);
  const format = slack ? asSlack : asWebhook;
  return {
    send: (message, job) => receiver.post(job, message.id, format(message)),
    close: () => receiver.close(),
  };
}
