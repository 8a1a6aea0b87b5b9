export type { HttpOptions } from "./options.js";
export { type StoredResponse, StoredResponseCodec } from "./stored-response.js";
