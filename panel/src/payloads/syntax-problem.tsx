import './payloads.css';
import type { ReactNode } from 'react';
import { RepriseError } from '../../../src/core/reprise-error.ts';

/** Why `parse` refuses a condition or a path, with the place marked in the text. Undefined if it is accepted. */
export function syntaxProblem(text: string, parse: (text: string) => unknown): ReactNode | undefined {
  try {
    parse(text);
    return undefined;
  } catch (error) {
    if (!(error instanceof RepriseError)) throw error;
    const at = Number(error.details?.position) - 1;
    const [wrong = ' ', ...after] = text.slice(at);
    return (
      <span role="alert">
        <code className="syntax-place">
          {text.slice(0, at)}
          <mark>{wrong}</mark>
          {after.join('')}
        </code>{' '}
        {error.message.replace(/^a/, 'A')}
      </span>
    );
  }
}
