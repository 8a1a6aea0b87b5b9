import { type BatchedStatement, Batcher } from "../../../runtime/records/batcher.js";
import { isDataFault, isRefusal } from "./sql-state.js";

/** A batcher for a statement that goes through `Server.execute`. */
export function batched<Item, Result>(statement: Omit<BatchedStatement<Item, Result>, "blame">): Batcher<Item, Result> {
  return new Batcher({ ...statement, blame });
}

function blame(error: unknown): "item" | "batch" | "store" {
  const { cause } = error as Error;
  if (isDataFault(cause)) return "item";
  return isRefusal(cause) ? "batch" : "store";
}
