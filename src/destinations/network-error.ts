import { causeChain, property, readThrown } from '../core/jobs/read-thrown.ts';

/** Why a call got no answer. */
export interface NetworkError {
  /** The error code from Node or the operating system. The breaker uses it to recognise a network failure. */
  readonly code: string;
  /** An explanation in plain words, followed by the original message. */
  readonly reason: string;
  /** Whether it is certain that the request was not sent. */
  readonly unsent: boolean;
}

/** Facts about the call that decide which advice is given. */
interface Call {
  /** Whether the destination has a `tls` option in which the user can name certificates. */
  readonly hasTlsOptions?: boolean;
  readonly encrypted?: boolean;
  /** Leaves out the original message, which may name the receiver's host or address. The code still tells the fault. */
  readonly hidesReceiver?: boolean;
}

type Explanation = readonly [pattern: RegExp, words: string, advice?: (call: Call) => string | false | undefined];

const trustAuthority = ({ hasTlsOptions }: Call): string =>
  `Name that authority's certificate in ${hasTlsOptions ? 'tls.caFile' : 'NODE_EXTRA_CA_CERTS'}`;

// The patterns are matched against the code and the message, as the mail client replaces the code with its own.
const BEFORE_SENDING: readonly Explanation[] = [
  [
    /Proxy response \(407\)|Proxy Authentication Required/,
    'the proxy wants a user and password, or refused those in its URL',
  ],
  [/Proxy response \(\d+\)/, 'the proxy refused to connect to it, or could not'],
  [/^UND_ERR_PRX_CONN/, 'the proxy closed the connection'],
  [/connecting to the proxy/, 'the proxy cannot be reached'],
  [/ECONNREFUSED/, 'the connection was refused, as nothing listens at that address'],
  [/getaddrinfo ENOTFOUND/, 'the host name is not known'],
  [/getaddrinfo /, 'the host name could not be looked up'],
  [/connect E(HOST|NET)UNREACH/, 'there is no route to that address'],
  [/^UND_ERR_CONNECT_TIMEOUT|connect ETIMEDOUT/, 'connecting timed out, as when a firewall drops the packets'],
  [/certificate has expired/, 'its TLS certificate has expired'],
  [/certificate is not yet valid/, "its TLS certificate is not valid yet, or this machine's clock is wrong"],
  [/does not match certificate's altnames/, 'its TLS certificate is for another host name'],
  [
    /self.signed certificate|unable to (get|verify) .*certificate/,
    'its TLS certificate is signed by an authority that is not trusted here',
    trustAuthority,
  ],
  [
    /alert certificate required/,
    'it requires a client certificate',
    ({ hasTlsOptions }) => hasTlsOptions && 'Give one in tls.certFile and tls.keyFile',
  ],
  [/alert (unknown ca|(bad|unsupported) certificate|certificate \w+)/, 'it does not accept the client certificate'],
  [/alert handshake failure/, 'it refused the TLS handshake. It may require a client certificate, or other ciphers'],
  [/alert protocol version|unsupported protocol/, 'it offers only versions of TLS that are too old'],
  [
    /wrong version number|packet length too long/,
    'it does not speak TLS on that port. Check the scheme and the port of the URL',
  ],
  [/before secure TLS connection/, 'it closed the connection during the TLS handshake'],
];

const AT_ANY_TIME: readonly Explanation[] = [
  [
    /^UND_ERR_SOCKET|ECONNRESET|EPIPE/,
    'it closed the connection without an answer',
    ({ hasTlsOptions, encrypted }) =>
      hasTlsOptions &&
      encrypted &&
      'If it does so every time, it may require a client certificate, or not accept the one in tls.certFile',
  ],
  [/^UND_ERR_HEADERS_TIMEOUT/, 'no answer came in time, from it or from a proxy in between'],
  [/^HPE_|does not match the HTTP\/1\.1 protocol/, 'its answer is not HTTP. Check the scheme and the port of the URL'],
];

/** Explains the error of a call that got no answer. An error that is not recognised keeps its original message. */
export function explainNetworkError(error: unknown, call: Call = {}): NetworkError {
  const { message, detail } = readThrown(error);
  const chain = causeChain(error);
  // `fetch` may put a `DOMException`, with a number as its code, in front of the real error. A Worker's errors have no code.
  const named = chain.map((link) => property(link, 'code')).find((code) => typeof code === 'string');
  const code = named ?? detail ?? 'ENETWORK';
  const own = message.replace(/^fetch failed: (Request was cancelled\.: )?/, '');
  const matches = ([pattern]: Explanation): boolean => pattern.test(`${code} ${own}`);
  const early = BEFORE_SENDING.find(matches);
  const unsent = Boolean(early) || chain.some((link) => property(link, 'syscall') === 'connect');
  const [, words, advise] = early ?? AT_ANY_TIME.find(matches) ?? [];
  if (!words) return { code, reason: call.hidesReceiver && named ? named : own, unsent };
  // OpenSSL's message also contains a thread id and a source file. Keep only the reason, which is between them.
  const brief = call.hidesReceiver ? code : (/:SSL routines:[^:]*:([^:]+)/.exec(own)?.[1] ?? own);
  const advice = advise?.(call);
  return { code, reason: `${words} (${brief})${advice ? `. ${advice}` : ''}`, unsent };
}
