import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { SlowFilesFirst } from './test/support/slow-files-first.ts';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/find-brokers.ts', 'test/support/global-setup.ts'],
    setupFiles: 'test/support/remember-scrypt.ts',
    sequence: { sequencer: SlowFilesFirst },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Many tests wait for a timer or another process. The cap keeps within PostgreSQL's connections.
    maxWorkers: Math.min(2 * availableParallelism(), 8),
    // A worker loads the source once for all its files, so whatever a test replaces is put back.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
  },
});
