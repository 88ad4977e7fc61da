// Loads a file of gzipped JSON.

export async function unpack(address) {
  const reply = await fetch(address);
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  const blob = await reply.blob();
  // Some servers have the browser unpack such a file by itself.
  const isPacked = new Uint8Array(await blob.slice(0, 1).arrayBuffer())[0] === 0x1f;
  return new Response(isPacked ? blob.stream().pipeThrough(new DecompressionStream("gzip")) : blob).json();
}
