/** Why the text is not one JSON value, if it is not. Only a check: the text itself is what is sent. */
export function jsonProblem(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return `This is not valid JSON. ${(error as Error).message}`;
  }
}
