import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

/** The bytes of heap and of buffers that this process still holds after a full collection. */
export async function memoryInUse(): Promise<number> {
  collectGarbage();
  // Buffers are given back a turn after their collection.
  await new Promise(setImmediate);
  collectGarbage();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}
