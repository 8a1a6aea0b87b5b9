import type { Feature } from "../../runtime/lifecycle/types.js";
import type { HttpSettings } from "./types.js";

const reader = (): typeof import("./read-options.js") => require("./read-options.js");
const bodyTap = (): typeof import("./node/body-tap.js") => require("./node/body-tap.js");

/** The `http` option. Nothing more of HTTP loads unless it is set. */
export const httpFeature: Feature<HttpSettings> = {
  option: "http",
  read: (options) => reader().readHttpSettings(options),
  start: (http) => ({ stop: bodyTap().startBodyTap(http) }),
};
