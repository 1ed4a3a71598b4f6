// The browser client. mien.d.ts describes what it exports. Times are milliseconds, except in frames and results.

import { Connection } from "./connection.js";

export { MienError } from "./errors.js";

export async function connect(url, options = {}) {
  return Connection.open(url, options);
}
