import { createCipheriv, createDecipheriv, createHmac, randomBytes } from "node:crypto";

export const KEY_BYTES = 32;

const CIPHER = "aes-256-gcm";
const LABEL_BYTES = 8;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

interface LabelledKey {
  readonly label: Buffer;
  readonly secret: Buffer;
}

/**
 * Seals with the first key, and opens with any. A sealed payload is the key's label, a nonce, the tag and the
 * ciphertext. Each record has a key of its own, derived from its id: that binds the payload to the identity, and
 * lifts GCM's limit on random nonces under one key.
 */
export class Keyring {
  readonly #keys: readonly LabelledKey[];

  constructor(secrets: readonly Buffer[]) {
    this.#keys = secrets.map((secret) => ({ secret, label: derive(secret, "label").subarray(0, LABEL_BYTES) }));
  }

  seal(id: string, clear: Uint8Array | string): Buffer[] {
    const { label, secret } = this.#keys[0] as LabelledKey;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, derive(secret, id), nonce);
    const ciphertext = [cipher.update(clear), cipher.final()];
    return [label, nonce, cipher.getAuthTag(), ...ciphertext];
  }

  open(id: string, sealed: Buffer): Buffer {
    const key = this.#keys.find(({ label }) => label.equals(sealed.subarray(0, LABEL_BYTES)));
    if (!key) throw new Error("its result was sealed with a key that is not among `encryption.keys`");
    const tagStart = LABEL_BYTES + NONCE_BYTES;
    const nonce = sealed.subarray(LABEL_BYTES, tagStart);
    const decipher = createDecipheriv(CIPHER, derive(key.secret, id), nonce, { authTagLength: TAG_BYTES });
    decipher.setAuthTag(sealed.subarray(tagStart, tagStart + TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(tagStart + TAG_BYTES)), decipher.final()]);
  }
}

function derive(secret: Buffer, purpose: string): Buffer {
  return createHmac("sha256", secret).update(purpose).digest();
}
