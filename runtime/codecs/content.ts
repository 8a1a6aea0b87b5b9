/** Bytes, or text that stands for its UTF-8. Text is left as it is, since most results are JSON at both ends. */
export type Content = Buffer | string;

export function toBuffer(content: Content): Buffer {
  return typeof content === "string" ? Buffer.from(content) : content;
}

/** A bound on the size in bytes that, unlike the size itself, takes no pass over a text. */
export function mostBytes(content: Uint8Array | string): number {
  return typeof content === "string" ? 3 * content.length : content.length;
}
