import { misuse } from '../../failure.ts';

/** The request header that carries the `--header` flags. A name that is repeated gets a list of values. */
export function messageHeaders(flags: readonly string[] | undefined): Record<string, string> {
  if (!flags) return {};
  const headers = new Map<string, string | string[]>();
  for (const flag of flags) {
    const [, name, value = ''] = /^([^=:]+)(?:=|: ?)(.*)$/s.exec(flag) ?? [];
    if (name === undefined) throw misuse('Write a header as --header name=value.');
    const earlier = headers.get(name);
    headers.set(name, earlier === undefined ? value : [earlier, value].flat());
  }
  // An HTTP header holds only ASCII.
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return { 'reprise-headers': JSON.stringify(Object.fromEntries(headers)).replace(/[^ -~]/g, escaped) };
}
