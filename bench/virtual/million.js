// Has Icechunk's binding write an array of virtual chunks, with a file for each row. Unless split is 0,
// a manifest spans that many chunks along each axis.
const { Repository, Storage } = require("@earthmover/icechunk");

const [folder, split, archive, ...sizes] = process.argv.slice(1);
const [files, chunksPerFile, length] = sizes.map(Number);

(async () => {
  const splitting = { split_sizes: [["any_array", [{ condition: "Any", num_chunks: Number(split) }]]] };
  const repo = await Repository.create(await Storage.newLocalFilesystem(folder), Number(split) ? { manifest: { splitting } } : undefined);
  const session = await repo.writableSession("main");
  const put = (key, document) => session.store.set(key, Buffer.from(JSON.stringify({ zarr_format: 3, ...document })));
  await put("zarr.json", { node_type: "group" });
  await put("v/zarr.json", {
    node_type: "array",
    shape: [files, chunksPerFile * length],
    data_type: "uint8",
    fill_value: 0,
    chunk_grid: { name: "regular", configuration: { chunk_shape: [1, length] } },
    chunk_key_encoding: { name: "default" },
    codecs: [{ name: "bytes" }],
  });
  for (let row = 0; row < files; row++) {
    const location = `${archive}day-${String(row).padStart(4, "0")}.bin`;
    const chunks = Array.from({ length: chunksPerFile }, (_, i) => ({ index: [row, i], location, offset: i * length, length }));
    await session.store.setVirtualRefs("/v", chunks, false);
  }
  await session.commit("virtual chunks");
})();
