// Statewell from Node, with nothing but the protos. With a server running: npm ci && npm start

import { connect } from "./statewell.js";

const { state, adapterState, close } = connect({
  address: process.env.STATEWELL_ADDRESS ?? "127.0.0.1:7411",
  namespace: process.env.STATEWELL_NAMESPACE ?? "node-example",
  token: process.env.STATEWELL_TOKEN,
});

/** Compare-and-set: read, change, and write unless someone else came first. */
async function update(key, change, initial) {
  for (;;) {
    const { valueJson, version } = await state.get({ key, defaultJson: JSON.stringify(initial) });
    const value = change(JSON.parse(valueJson));
    try {
      await state.set({ key, valueJson: JSON.stringify(value), expectedVersion: version });
      return value;
    } catch (error) {
      if (error.reason !== "ERROR_REASON_CONFLICT") throw error;
    }
  }
}

async function countVisits() {
  const visit = () => update("visits", (count) => count + 1, 0);
  const counts = await Promise.all([visit(), visit(), visit()]);
  console.log(`visits: ${Math.max(...counts)}`);
}

async function meetAConflict() {
  try {
    await state.set({ key: "visits", valueJson: "0", expectedVersion: 0 });
  } catch (error) {
    if (error.reason !== "ERROR_REASON_CONFLICT") throw error;
    console.log(`${error.reason}: ${error.metadata.key} is at version ${error.metadata.current_version}`);
  }
}

async function dedupe() {
  for (const id of ["order-1", "order-2", "order-2"]) {
    const { wasNew } = await state.seen({ key: "orders", id, ttl: "7d" });
    console.log(`${id}: ${wasNew ? "new" : "seen before"}`);
  }
}

/** One invocation of a sync worker. A longer one would renew its lease every 10 seconds. */
async function extractAPage() {
  const { lease, version, stateJson, failure } = await adapterState.open({
    syncUnit: "tickets",
    eventType: "START_EXTRACTING_DATA",
    initialStateJson: JSON.stringify({ page: 0 }),
  });
  if (failure) throw new Error(failure.error);
  const document = JSON.parse(stateJson);
  document.page += 1;
  const saved = await adapterState.checkpoint({ lease, version, stateJson: JSON.stringify(document) });
  await adapterState.emit({
    lease,
    version: saved.version,
    stateJson: JSON.stringify(document),
    eventType: "DATA_EXTRACTION_PROGRESS",
  });

  const sync = await adapterState.getSync({ syncUnit: "tickets" });
  console.log(`tickets: page ${JSON.parse(sync.stateJson).page}, next ${sync.nextEvent}`);
}

try {
  await countVisits();
  await meetAConflict();
  await dedupe();
  await extractAPage();
} finally {
  close();
}
