import { crc32, deflateSync } from "node:zlib";

const SIGNATURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF....WEBP/s };

/** A black PNG, padded with a comment to at least `bytes`. */
export function png({ width = 1, height = 1, bytes = 0 } = {}) {
  const word = (number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex");
  const chunk = (type, ...data) => {
    const body = Buffer.concat([Buffer.from(type), ...data]);
    return Buffer.concat([word(body.length - 4), body, word(crc32(body))]);
  };
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", word(width), word(height), Buffer.from([1, 0, 0, 0, 0])),
    chunk("tEXt", Buffer.from("Comment\0"), Buffer.alloc(bytes, " ")),
    chunk("IDAT", deflateSync(Buffer.alloc(height * (1 + Math.ceil(width / 8))))),
    chunk("IEND"),
  ]);
}

/** What an image's first bytes say that it is, if it is one. Only a PNG's size is read. */
export function imageOf(base64) {
  const head = Buffer.from(base64.slice(0, 32), "base64");
  const format = Object.keys(SIGNATURES).find((name) => SIGNATURES[name].test(head.toString("latin1")));
  const sized = format === "png" && head.length === 24;
  const [width, height] = sized ? [head.readUInt32BE(16), head.readUInt32BE(20)] : [1024, 1024];
  return format && { mediaType: `image/${format}`, width, height };
}

/** Nothing, for a link. */
export function parseDataUrl(url) {
  const [prefix, mediaType] = url?.match(/^data:([^;,]*);base64,/) ?? [];
  return prefix && { mediaType, data: url.slice(prefix.length) };
}
