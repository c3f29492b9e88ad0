/**
 * Says why the text is not one JSON value, if it is not. The parsed value is not used, because the text is sent
 * unchanged.
 */
export function jsonProblem(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return `This is not valid JSON. ${(error as Error).message}`;
  }
}
