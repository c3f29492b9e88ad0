import { type ReactNode, useId } from 'react';
import { Field } from '../ui/field.tsx';
import { syntaxProblem } from './syntax-problem.tsx';

type Parse = (text: string) => unknown;

/** The lines that are not blank, each once. */
export function typedLines(lines: readonly string[]): string[] {
  return [...new Set(lines.map((line) => line.trim()).filter(Boolean))];
}

export function isValidList(lines: readonly string[], parse: Parse): boolean {
  return typedLines(lines).every((line) => !syntaxProblem(line, parse));
}

export interface PathListProps {
  label: string;
  hint: ReactNode;
  lines: readonly string[];
  onChange: (lines: string[]) => void;
  parse: Parse;
  suggestions: readonly string[];
  /** Whether to point out what is wrong. It is off until the user submits the form. */
  checked: boolean;
}

/** Inputs for any number of paths or conditions. The last is always empty, and emptying another drops it. */
export function PathList({ label, hint, lines, onChange, parse, suggestions, checked }: PathListProps): ReactNode {
  const list = useId();
  const shown = lines.at(-1) === '' ? lines : [...lines, ''];
  return (
    <>
      {shown.map((line, index) => (
        <Field
          key={index}
          label={index === 0 ? label : `${label} ${index + 1}`}
          className="mono"
          list={list}
          spellCheck={false}
          autoComplete="off"
          hint={index === shown.length - 1 && hint}
          error={checked && line.trim() ? syntaxProblem(line.trim(), parse) : undefined}
          value={line}
          onChange={({ target }) => onChange(shown.with(index, target.value))}
        />
      ))}
      <datalist id={list}>
        {suggestions.map((suggestion) => (
          <option key={suggestion} value={suggestion} />
        ))}
      </datalist>
    </>
  );
}
