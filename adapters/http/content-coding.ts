import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";

const gunzipOrInflate = promisify(unzip);
const DECODERS = new Map([
  ["gzip", gunzipOrInflate],
  ["x-gzip", gunzipOrInflate],
  ["deflate", gunzipOrInflate],
  ["br", promisify(brotliDecompress)],
]);

/** Undoes a `Content-Encoding`. Gives undefined where it cannot, and throws a RangeError past `limit` bytes. */
export async function decodeContent(body: Buffer, coding: string, limit: number): Promise<Buffer | undefined> {
  try {
    return await DECODERS.get(coding.toLowerCase())?.(body, { maxOutputLength: limit });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") throw error;
    return undefined;
  }
}
