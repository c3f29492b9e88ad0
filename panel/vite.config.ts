import { defineConfig } from 'vite';

export default defineConfig({
  // Relative URLs let the same files work under any mount path.
  base: './',
  logLevel: 'warn',
  build: {
    outDir: '../dist/panel',
    emptyOutDir: true,
    // The first versions with light-dark(), which the themes rest on.
    target: ['chrome123', 'firefox120', 'safari17.5'],
    modulePreload: { polyfill: false },
    cssCodeSplit: false,
    license: { fileName: 'licenses.md' },
    rolldownOptions: {
      checks: { moduleLevelDirective: false },
      // Lets a page take a constant from the core without the validators that the constant's file imports.
      treeshake: { moduleSideEffects: [{ test: /[\\/]src[\\/]core[\\/][^\\/]+\.ts$/, sideEffects: false }] },
    },
  },
});
