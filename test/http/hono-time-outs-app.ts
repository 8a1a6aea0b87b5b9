/** A Hono app to be bundled, with time-outs of several kinds after the check. */
import { Hono } from "hono";
import { every } from "hono/combine";
import { HTTPException } from "hono/http-exception";
import { timeout } from "hono/timeout";
import { idempotent } from "onceward/hono";

export { configure } from "onceward";
export { memory } from "onceward/memory";

export { HTTPException, idempotent };

export const ownTimeoutName = timeout(1).name;

/** Each handler awaits `charge`. A time-out's answer awaits `onTimeOut` on its way out. */
export function createApp(charge: () => Promise<void>, onTimeOut: () => Promise<void> = async () => {}) {
  const check = idempotent({ scope: "time-outs" });
  const handler = async (c) => {
    await charge();
    return c.text("charged", 201);
  };
  const soon = () => new Promise((resolve) => setTimeout(resolve, 1));
  const answering = (c, next) => Promise.race([next(), soon().then(() => c.text("late", 500))]);
  const passing = (_c, next) => next();
  const onError = async (error, c) => {
    await onTimeOut();
    return c.text("failed", error instanceof HTTPException ? error.status : 500);
  };
  return new Hono()
    .onError(onError)
    .post("/own", check, timeout(1), handler)
    .post("/answering", check, answering, handler)
    .post("/deep/:id", check, passing, timeout(1), passing, handler)
    .post("/combined", every(check, timeout(1)), handler)
    .route("/mounted", new Hono().onError(onError).post("/", check, timeout(1), handler))
    .post("/patient", check, timeout(600_000), handler);
}
