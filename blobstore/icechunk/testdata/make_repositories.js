// Makes repositories.zip with Icechunk's Node binding 2.2.2: a repository of each spec version, and in
// expected.json what the binding reads from them. Run it here with the Node of bench/install-icechunk.
const { Repository, Storage } = require("@earthmover/icechunk");
const { execFileSync } = require("child_process");
const fs = require("fs");
const os = require("os");

const text = (value) => Buffer.from(JSON.stringify(value));
const group = text({ zarr_format: 3, node_type: "group" });
const array = (shape, chunk_shape, more) =>
  text({
    zarr_format: 3, node_type: "array", shape, data_type: "uint8", fill_value: 0, codecs: [{ name: "bytes" }],
    chunk_grid: { name: "regular", configuration: { chunk_shape } }, chunk_key_encoding: { name: "default" }, ...more,
  });
const count = (from, n) => Buffer.from(Array.from({ length: n }, (_, i) => from + i));
const oddName = "x !\"#$%&'()*+,-.:;<=>?@[\\]^_`{|}~é";

async function make(dir, spec) {
  const splitting = { split_sizes: [[{ name_matches: { regex: "grid" } }, [{ condition: "Any", num_chunks: 2 }]]] };
  const store = { type: "S3Compatible", field0: { endpointUrl: "http://127.0.0.1:1", allowHttp: true } };
  const virtualChunkContainers = { "s3://targets/": { urlPrefix: "s3://targets/", store } };
  const config = { inlineChunkThresholdBytes: 8, manifest: { splitting }, virtualChunkContainers };
  const repo = await Repository.create(await Storage.newLocalFilesystem(dir), config, spec);
  async function commit(branch, message, change) {
    const session = await repo.writableSession(branch);
    await change(session.store);
    return session.commit(message);
  }
  const setAll = (objects) => async (s) => {
    for (const [key, data] of Object.entries(objects)) await (data ? s.set(key, data) : s.delete(key));
  };
  const grid = {};
  for (let i = 0; i < 15; i++) if (i !== 7) grid[`grid/c/${Math.floor(i / 5)}/${i % 5}`] = count(i, 12);
  const first = await commit("main", "first", setAll({
    "zarr.json": group, "grid/zarr.json": array([9, 20], [3, 4]), ...grid,
    "a/zarr.json": group, "a-b/zarr.json": array([], []), "a-b/c": count(5, 1),
    "a/c/zarr.json": group, "a/c/c/zarr.json": array([4], [2]), "a/c/c/c/1": count(6, 2),
    "no/parents/é/zarr.json": array([2], [2]), "no/parents/é/c/0": count(8, 2), "empty/zarr.json": array([2], [1]),
  }));
  await repo.createTag(oddName, first);
  await repo.createTag("gone", first);
  await repo.deleteTag("gone");
  await repo.createBranch("dropped", first);
  await repo.deleteBranch("dropped");
  await repo.createBranch("virtual", first);
  await commit("main", "shrink\n\nand delete", setAll({ "grid/zarr.json": array([9, 10], [3, 4]), "grid/c/0/0": null, "a-b/zarr.json": null }));
  await commit("main", "grow", setAll({ "grid/zarr.json": array([9, 20], [3, 4]), "grid/c/2/4": count(99, 12) }));
  if (spec === 2) {
    const chunk_grid = { name: "rectilinear", configuration: { kind: "inline", chunk_shapes: [[[1, 5], 5]] } };
    await commit("main", "uneven", setAll({ "uneven/zarr.json": array([10], [], { chunk_grid }), "uneven/c/5": count(1, 5) }));
  }
  const versions = {};
  for (const [name, version] of [["branch.main", { branch: "main" }], ["tag." + oddName, { tag: oddName }], [first, { snapshotId: first }]]) {
    const s = (await repo.readonlySession(version)).store;
    versions[name] = {};
    for (const key of await s.list()) versions[name][key] = Buffer.from(await s.get(key)).toString("base64");
  }
  // The tests work out what this branch holds.
  await commit("virtual", "references", async (s) => {
    await s.set("many/zarr.json", array([1000], [1]));
    const ref = (_, i) => ({ index: [i], location: `s3://targets/archive/part-${i % 7}.bin`, offset: i % 200, length: 1 });
    await s.setVirtualRefs("/many", Array.from({ length: 1000 }, ref), false);
    await setAll({ "dotted/zarr.json": array([2, 2], [1, 1], { chunk_key_encoding: { name: "v2" } }), "dotted/c/1/0": count(3, 1) })(s);
    await setAll({ "reranked/zarr.json": array([2], [1]), "reranked/c/0": count(1, 1) })(s);
    await setAll({ "reranked/zarr.json": array([2, 2], [1, 1]), "reranked/c/1/1": count(2, 1) })(s);
  });
  const refs = (names, lookUp) => Promise.all(names.sort().map(async (name) => ({ name, snapshot: await repo[lookUp](name) })));
  const branches = await refs(await repo.listBranches(), "lookupBranch");
  return { versions, branches, tags: await refs([oddName], "lookupTag"), log: await repo.ancestry({ branch: "main" }) };
}

(async () => {
  const dir = fs.mkdtempSync(os.tmpdir() + "/repositories");
  fs.writeFileSync(dir + "/expected.json", text({ spec1: await make(dir + "/spec1", 1), spec2: await make(dir + "/spec2", 2) }));
  fs.rmSync(dir + "/spec2/overwritten", { recursive: true });
  execFileSync("python3", ["-m", "zipfile", "-c", __dirname + "/repositories.zip", "expected.json", "spec1", "spec2"], { cwd: dir });
  fs.rmSync(dir, { recursive: true });
})();
