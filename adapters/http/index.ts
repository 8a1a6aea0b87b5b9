export { httpFeature } from "./options.js";
export { StoredResponseCodec } from "./stored-response.js";
