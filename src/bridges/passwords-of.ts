/** A URL's password as it is written and as it is sent, so that both can be masked. */
export function passwordsOf(url: string): string[] {
  const { password } = new URL(url);
  // Unlike `decodeURIComponent`, this does not throw on a stray percent sign.
  return [password, ...new URLSearchParams(`=${password.replace(/[+&]/g, encodeURIComponent)}`).values()];
}
