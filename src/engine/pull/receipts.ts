import { type Cipher, createCipheriv, createHmac } from 'node:crypto';
import type { Receipt } from '../../core/pull/receipt.ts';

/** A receipt's fields fill one AES block: 6 bytes of id, 6 of token, 3 of attempt and 1 for the flag. */
const BLOCK = 16;
const HEX_BLOCK = 2 * BLOCK;
const WELL_FORMED = /^[\da-f]{64}$/;
const ZEROS = '0'.repeat(HEX_BLOCK);

/**
 * Writes and checks the receipts of one queue. A receipt is a block of fields and its signature, in hex. The signature
 * is the block's AES encryption under the queue's own key, which is a sound MAC for messages of exactly one block. One
 * call then signs a whole claim, whereas an HMAC for each job would cost as much as claiming it.
 */
export class Receipts {
  readonly #cipher: Cipher;

  constructor(secret: string, queue: string) {
    const key = createHmac('sha256', secret).update(queue).digest();
    this.#cipher = createCipheriv('aes-256-ecb', key, null).setAutoPadding(false);
  }

  write(receipts: readonly Receipt[]): string[] {
    const blocks = Buffer.alloc(receipts.length * BLOCK);
    receipts.forEach(({ id, token, attempt, keepsRetries }, index) => {
      const at = index * BLOCK;
      blocks.writeUIntBE(id, at, 6);
      blocks.writeUIntBE(token, at + 6, 6);
      blocks.writeUIntBE(attempt, at + 12, 3);
      blocks.writeUInt8(Number(keepsRetries), at + 15);
    });
    const [fields, signatures] = [blocks.toString('hex'), this.#cipher.update(blocks).toString('hex')];
    return receipts.map((_, index) => {
      const at = index * HEX_BLOCK;
      return fields.slice(at, at + HEX_BLOCK) + signatures.slice(at, at + HEX_BLOCK);
    });
  }

  /** Gives null for each text that is not a receipt of this queue. */
  read(texts: readonly string[]): (Receipt | null)[] {
    const wellFormed = texts.map((text) => (WELL_FORMED.test(text) ? text : null));
    const blocks = Buffer.from(wellFormed.map((text) => text?.slice(0, HEX_BLOCK) ?? ZEROS).join(''), 'hex');
    const given = Buffer.from(wellFormed.map((text) => text?.slice(HEX_BLOCK) ?? ZEROS).join(''), 'hex');
    const expected = this.#cipher.update(blocks);
    return wellFormed.map((text, index) => {
      const at = index * BLOCK;
      // Every byte is compared, so that the time taken says nothing about the signature.
      let difference = 0;
      for (let byte = at; byte < at + BLOCK; byte++) difference |= (given[byte] as number) ^ (expected[byte] as number);
      if (text === null || difference !== 0) return null;
      return {
        id: blocks.readUIntBE(at, 6),
        token: blocks.readUIntBE(at + 6, 6),
        attempt: blocks.readUIntBE(at + 12, 3),
        keepsRetries: blocks[at + 15] === 1,
      };
    });
  }
}
