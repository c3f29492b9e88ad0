/** Valid JSON text without the space between its tokens. Numbers and strings stay as they are written. */
export function compactJson(text: string): string {
  return text.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g, '$1');
}
