import type { Redactor } from '../core/access/redactor.ts';
import type { WebhookOptions } from '../core/destinations/webhook-options.ts';
import type { Job } from '../core/jobs/job.ts';
import type { ChannelSettings } from '../core/notifications/channel-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Platform } from '../destinations/platform.ts';
import { maskOfReceiver } from '../destinations/receiver-mask.ts';
import { Webhook } from '../destinations/webhook.ts';
import type { Message } from './compose.ts';
import { asSlack, asWebhook } from './formats.ts';
import { mailSender } from './mail-sender.ts';

/** Sends messages to one channel. */
export interface Sender {
  /** `job` is one of the jobs that were grouped into the message. A webhook's reply is stored in that job's history. */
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
    return { send: mailSender(openMailer(email), maskOfReceiver(email, redactor)) };
  }
  const receiver = new Webhook((slack ?? webhook) as WebhookOptions, openTransport, redactor);
  const format = slack ? asSlack : asWebhook;
  return {
    send: (message, job) => receiver.post(job, message.id, format(message)),
    close: () => receiver.close(),
  };
}
