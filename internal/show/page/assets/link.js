// A scenario in a link. It stands after the "#", which a browser sends to no server.

const linkPrefix = "link=";

/**
 * packLink returns a scenario as the name of an entry of the editor: compressed, and in the base64 of URLs.
 * @param {string} source
 */
async function packLink(source) {
  const packed = await new Response(new Blob([source]).stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(packed), byte => String.fromCharCode(byte)).join(""));
  return linkPrefix + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/**
 * unpackLink reverses packLink, and stops at the limit: a short link can stand for a very long text.
 * @param {string} name
 * @param {number} maxText
 * @returns {Promise<string | Mistake>}
 */
async function unpackLink(name, maxText) {
  const tooLong = { cause: `The link was not opened: the editor takes at most ${maxText / 1024} KiB of text.` };
  if (name.length > 2 * maxText) return tooLong;
  const parts = [];
  try {
    const packed = Uint8Array.from(atob(name.slice(linkPrefix.length).replaceAll("-", "+").replaceAll("_", "/")), c => c.charCodeAt(0));
    const reader = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).getReader();
    for (let size = 0, part; (part = (await reader.read()).value);) {
      size += part.length;
      if (size > maxText) return tooLong;
      parts.push(part);
    }
  } catch {
    return { cause: "The link is damaged. Perhaps it was cut short when it was copied." };
  }
  return new Blob(parts).text();
}
