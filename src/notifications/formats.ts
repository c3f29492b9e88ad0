import type { Item, Message } from './compose.ts';

// A message as each kind of channel takes it. An error's text must stay text in all of them.

const SLACK_TEXT_LENGTH = 3000;

function linesOf({ title, lines, at }: Item, withTitle: boolean): string[] {
  return [...(withTitle ? [title] : []), ...lines, `Time: ${at.toISOString().replace(/T(.{8}).*/, ' $1 UTC')}`];
}

function moreOf({ more }: Message): string[] {
  return more > 0 ? [`And ${more} more.`] : [];
}

export function asPlainText(message: Message): string {
  const { title, items } = message;
  const parts = items.map((item) => [...linesOf(item, items.length > 1), ...(item.url ? [item.url] : [])].join('\n'));
  return `${[title, ...parts, ...moreOf(message)].join('\n\n')}\n`;
}

export function asSlack(message: Message): string {
  const { title, items } = message;
  const plain = (text: string): object => ({
    type: 'section',
    text: { type: 'plain_text', emoji: false, text: forSlack(text) },
  });
  const link = (url: string): object => ({
    type: 'context',
    elements: [{ type: 'mrkdwn', verbatim: true, text: `<${forSlack(url)}|Open in Reprise>` }],
  });
  const blocks = [
    plain(title),
    ...items.flatMap((item) => [
      plain(linesOf(item, items.length > 1).join('\n')),
      ...(item.url ? [link(item.url)] : []),
    ]),
    ...moreOf(message).map(plain),
  ];
  return JSON.stringify({ text: forSlack(title), mrkdwn: false, unfurl_links: false, unfurl_media: false, blocks });
}

/** Slack has these three escapes and no others. */
function forSlack(text: string): string {
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return escaped.slice(0, SLACK_TEXT_LENGTH).replace(/(&\w*|\p{Surrogate})$/u, '');
}

/** In the shape that Standard Webhooks recommends. */
export function asWebhook(message: Message): string {
  const { event, title, items, more } = message;
  const described = items.map(({ jobId, causeId, replayId, ...item }) => ({
    ...item,
    job_id: jobId,
    cause_id: causeId,
    replay_id: replayId,
  }));
  const data = { title, text: asPlainText(message), items: described, more };
  return JSON.stringify({ type: event, timestamp: items[0]?.at, data });
}
