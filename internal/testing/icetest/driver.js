// Serves Icechunk's Node binding to package icetest. Each line of input is a call, {target, method, args}, and
// each line of output is its {result} or {error}. Repositories and sessions stay here, and are known by number.
const { Repository, Session, Storage } = require("@earthmover/icechunk");

const s3Options = (endpointUrl) => ({ endpointUrl, region: "us-east-1", allowHttp: true, forcePathStyle: true });
const s3Credentials = (s3) => ({ type: "Static", field0: { accessKeyId: s3.User, secretAccessKey: s3.Secret } });

function storageAt({ Dir, Bucket, Prefix, S3 }) {
  return Dir ? Storage.newLocalFilesystem(Dir) : Storage.newS3(Bucket, Prefix, s3Credentials(S3), s3Options(S3.Endpoint));
}

// allow returns the configuration of containers, and the leave to read them. No other container is ever read.
function allow(containers) {
  const virtualChunkContainers = {};
  const leave = {};
  for (const { Prefix, S3 } of containers ?? []) {
    const onDisk = Prefix.startsWith("file://");
    const store = onDisk
      ? { type: "LocalFileSystem", field0: Prefix.slice("file://".length) }
      : { type: "S3Compatible", field0: s3Options(S3.Endpoint) };
    virtualChunkContainers[Prefix] = { urlPrefix: Prefix, store };
    leave[Prefix] = onDisk ? null : { type: "S3", field0: s3Credentials(S3) };
  }
  return [containers?.length ? { virtualChunkContainers } : undefined, leave];
}

// These add to the methods of the binding's objects, and get the object as their first argument.
const extras = {
  async create(_, place, spec, config, containers) {
    const [located, leave] = allow(containers);
    return Repository.create(await storageAt(place), { ...config, ...located }, spec, leave);
  },
  async open(_, place, config, containers) {
    const [located, leave] = allow(containers);
    return Repository.open(await storageAt(place), { ...config, ...located }, leave);
  },
  reopen: async (_, place, containers) => Repository.open(await storageAt(place), undefined, allow(containers)[1]),
  storedConfig: async (_, place) => Repository.fetchConfig(await storageAt(place)),

  async refs(repo, list, lookup) {
    const names = await repo[list]();
    return Object.fromEntries(await Promise.all(names.map(async (name) => [name, await repo[lookup](name)])));
  },
  async keys(repo, version) {
    return (await repo.readonlySession(version)).store.list();
  },
  async read(repo, version, key) {
    const data = await (await repo.readonlySession(version)).store.get(key);
    return data && Buffer.from(data).toString("base64");
  },
  async dump(repo, version) {
    const { store } = await repo.readonlySession(version);
    const read = async (key) => [key, Buffer.from(await store.get(key)).toString("base64")];
    return Object.fromEntries(await Promise.all((await store.list()).map(read)));
  },

  set: (session, key, data) => session.store.set(key, Buffer.from(data ?? "", "base64")),
  setVirtual: (session, key, { URL, Offset, Length, ETag, Modified }) =>
    session.store.setVirtualRef(key, URL, Offset, Length, ETag, Modified && new Date(Modified), false),
};

const objects = [{}];

async function answer({ target, method, args }) {
  let object = objects[target];
  if (!(method in extras) && object instanceof Session && !(method in object)) object = object.store;
  let result = method in extras ? extras[method](object, ...args) : object[method];
  if (typeof result === "function") result = result.apply(object, args);
  result = await result;
  return result instanceof Repository || result instanceof Session ? objects.push(result) - 1 : result;
}

(async () => {
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    const reply = await answer(JSON.parse(line)).then((result) => ({ result }), (err) => ({ error: String(err) }));
    process.stdout.write(JSON.stringify(reply) + "\n");
  }
})();
