export type { OidcOptions, RoleMapping } from '../core/access/oidc-options.ts';
export type { Authorize, Identity } from './authenticate.ts';
export { createHandler, type HandlerOptions, type HttpHandler } from './create-handler.ts';
export { type NodeListener, toNodeListener } from './node-listener.ts';
