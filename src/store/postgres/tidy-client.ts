import pg from 'pg';

/** `pg` leaves the socket open when it gives up by itself, as for want of a password, and the process cannot exit. */
export class TidyClient extends pg.Client {
  constructor(config?: pg.ClientConfig) {
    super(config);
    this.connection.on('error', () => this.connection.stream.destroy());
  }
}
