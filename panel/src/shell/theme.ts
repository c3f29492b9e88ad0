import { createSignal } from '../ui/signal.ts';

export type Theme = 'system' | 'light' | 'dark';

const KEY = 'reprise-theme';

function readStored(): Theme {
  try {
    const stored = localStorage.getItem(KEY);
    return stored === 'light' || stored === 'dark' ? stored : 'system';
  } catch {
    return 'system';
  }
}

const chosen = createSignal(readStored());
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const systemDark = createSignal(systemIsDark.matches);
systemIsDark.addEventListener('change', ({ matches }) => systemDark.set(matches));
document.documentElement.dataset.theme = chosen.get();

export const useTheme = chosen.useValue;

export function setTheme(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  chosen.set(theme);
  try {
    localStorage.setItem(KEY, theme);
  } catch {
    // If the browser blocks storage, the choice lasts only until the page is reloaded.
  }
}

/** Whether the dark theme is active. It is needed for content that CSS cannot colour, such as a canvas. */
export function useIsDark(): boolean {
  const [theme, dark] = [useTheme(), systemDark.useValue()];
  return theme === 'system' ? dark : theme === 'dark';
}
