import { Search } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { onSubmitValues } from './field.tsx';

interface SearchBoxProps {
  label: string;
  placeholder?: string;
  value: string | undefined;
  /** Called on Enter, and when the box is emptied. */
  onSearch: (text: string) => void;
  onType?: (text: string) => void;
}

export function SearchBox({ label, placeholder = label, value = '', onSearch, onType }: SearchBoxProps): ReactNode {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  return (
    <form className="search-box" onSubmit={onSubmitValues(() => onSearch(text.trim()))}>
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={placeholder}
        spellCheck={false}
        value={text}
        onChange={({ target }) => {
          setText(target.value);
          onType?.(target.value);
          if (target.value === '' && value !== '') onSearch('');
        }}
      />
    </form>
  );
}
