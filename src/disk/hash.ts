// Importing node:crypto as a module would also load Web Crypto, which doubles its start-up time.
const nodeCrypto = (): typeof import("node:crypto") => process.getBuiltinModule("node:crypto");

export const sha256 = (text: string): string => nodeCrypto().hash("sha256", text);

export const hmac = (secret: string, text: string): string =>
  nodeCrypto().createHmac("sha256", secret).update(text).digest("hex");
