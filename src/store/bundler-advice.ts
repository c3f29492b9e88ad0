/** What to do when a bundler has left out something that a database needs. */
export const BUNDLER_ADVICE: string =
  'Leave reprise-queue out of the bundle, and install it where the bundle runs: use --external:reprise-queue in ' +
  "esbuild, or serverExternalPackages: ['reprise-queue'] in Next.js.";
