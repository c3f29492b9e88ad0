const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"(?!\s*:)|("[^"\\]*(?:\\.[^"\\]*)*")/g;

/** Replaces each string value in a JSON text. Field names, numbers and unchanged strings stay as they were written. */
export function mapJsonStrings(json: string, replace: (value: string) => string): string {
  return json.replace(JSON_STRING, (written, name?: string) => {
    if (name !== undefined) return written;
    const value: string = JSON.parse(written);
    const replaced = replace(value);
    return replaced === value ? written : JSON.stringify(replaced);
  });
}
