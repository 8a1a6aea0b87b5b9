/** What the transformer's output imports. It is not for applications to call. */
export { method } from "./lifecycle/method.js";
