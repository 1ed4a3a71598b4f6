export class MienError extends Error {
  name = "MienError";

  constructor(code, message, options) {
    super(message, options);
    this.code = code;
  }
}
