import { defineConfig } from 'vite';

export default defineConfig({
  // Relative URLs let the same files work under any mount path.
  base: './',
  logLevel: 'warn',
  build: {
    outDir: '../dist/panel',
    emptyOutDir: true,
    // These are the first browser versions that support light-dark(), which the themes need.
    target: ['chrome123', 'firefox120', 'safari17.5'],
    modulePreload: { polyfill: false },
    cssCodeSplit: false,
    license: { fileName: 'licenses.md' },
    rolldownOptions: {
      checks: { moduleLevelDirective: false },
      // This lets a page import a constant from src/core without bundling the validators that the constant's file
      // imports.
      treeshake: { moduleSideEffects: [{ test: /[\\/]src[\\/]core[\\/][^\\/]+\.ts$/, sideEffects: false }] },
    },
  },
});
