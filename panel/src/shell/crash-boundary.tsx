import { Component, type ReactNode } from 'react';
import { ErrorState } from '../ui/states.tsx';

/** Keeps the menu working when a page fails, for example after a server upgrade has replaced that page's script. */
export class CrashBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <ErrorState error={error} onRetry={() => location.reload()} /> : this.props.children;
  }
}
