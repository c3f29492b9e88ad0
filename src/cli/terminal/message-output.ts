import type { MessageView } from '../../core/messages/message-fields.ts';
import { readableBody, readableHeaders } from '../../core/messages/readable.ts';
import type { Wire } from '../../http/wire.ts';
import { fieldsOf, section } from './layout.ts';
import type { Paragraph } from './output.ts';

/** A message's origin and headers. A plain job has none. */
export function messageSections({ message_origin: origin, content_type, headers }: Wire<MessageView>): Paragraph[] {
  const table = (title: string, values: object | undefined): Paragraph => {
    const rows = fieldsOf(readableHeaders(values));
    return rows && section(title, rows);
  };
  return [
    fieldsOf([
      ['Origin', origin && [origin.system, origin.queue].filter(Boolean).join(': ')],
      ['Content type', content_type],
    ]),
    table('Properties', origin?.properties),
    table('Headers', headers),
  ];
}

/** A body that is not plain JSON, as text or hex. */
export function bodySection(title: string, base64: string): string {
  const { form, text } = readableBody(base64);
  return section(`${title} (${form})`, text);
}
