import { types } from "node:util";

/** The kind of a run of bytes (`Uint8Array`, `ArrayBuffer`, …) and its content, or undefined for any other object. */
export function bytesOf(value: object): { kind: string; content: Buffer } | undefined {
  if (types.isArrayBuffer(value)) return { kind: "ArrayBuffer", content: Buffer.from(value) };
  if (!ArrayBuffer.isView(value)) return undefined;
  const kind = (value as Uint8Array)[Symbol.toStringTag];
  return { kind, content: Buffer.from(value.buffer, value.byteOffset, value.byteLength) };
}
