/** A process that works through its lanes from their start, and retries each transfer until it resolves. */
import { OncewardError } from "onceward";
import { parent } from "../harness/worker.js";
import { makeTransfer, transferOf } from "./bank.js";
import { start } from "./transfers.js";

const { settings, send } = parent();

async function work(lane: string): Promise<never> {
  for (let index = 0; ; ) {
    try {
      if (await makeTransfer(transferOf(settings.seed, lane, index))) await send("transferred");
      index++;
    } catch (error) {
      if (!(error instanceof OncewardError) && !error.code) throw error;
    }
  }
}

void start(settings.urls, { policy: { timeout: "PT1S" } }).then(() => Promise.all(settings.lanes.map(work)));
