import pg from 'pg';

/**
 * A client that closes its socket after an error. `pg` leaves the socket open when it fails on the client side, for
 * example when no password was given, and the process then cannot exit.
 */
export class SelfClosingClient extends pg.Client {
  constructor(config?: pg.ClientConfig) {
    super(config);
    this.connection.on('error', () => this.connection.stream.destroy());
  }
}
