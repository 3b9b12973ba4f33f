// What any client needs beside the generated stubs: a deadline, request ids, retries and typed errors.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";
import protobuf from "protobufjs";

// Far below the 10 minutes for which the server remembers a request id.
const TIMEOUT_MS = 30_000;
const ATTEMPT_MS = 10_000;
const RETRIED = [grpc.status.UNAVAILABLE, grpc.status.DEADLINE_EXCEEDED];

const { v1 } = grpc.loadPackageDefinition(
  protoLoader.loadSync(["statewell/v1/state.proto", "statewell/v1/adapter_state.proto"], {
    includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
    longs: String, // A Number would round a 64-bit version.
    defaults: true,
  }),
).statewell;

// The fields that we read of the standard messages in gRPC's status details.
const { Status, ErrorInfo } = protobuf.parse(`
  syntax = "proto3";
  message Status { repeated Any details = 3; }
  message Any { string type_url = 1; bytes value = 2; }
  message ErrorInfo { string reason = 1; string domain = 2; map<string, string> metadata = 3; }
`).root.nested;

export class StatewellError extends Error {
  constructor(failure) {
    super(failure.details, { cause: failure });
    const [encoded] = failure.metadata.get("grpc-status-details-bin");
    const info = (encoded ? Status.decode(encoded).details : [])
      .filter((detail) => detail.typeUrl.endsWith("/google.rpc.ErrorInfo"))
      .map((detail) => ErrorInfo.decode(detail.value))
      .find(({ domain }) => domain === "statewell");
    /** A name from errors.proto. Undefined if the failure came from gRPC itself or a proxy. */
    this.reason = info?.reason;
    this.metadata = info?.metadata ?? {};
  }
}

/** Gives `state` and `adapterState`, which have an async method for each unary RPC, and `close`. */
export function connect({ address, namespace, token }) {
  const headers = new grpc.Metadata();
  headers.set("statewell-client", "node-example");
  if (token) headers.set("authorization", `Bearer ${token}`);

  const stubs = [v1.StateService, v1.AdapterStateService].map(
    (Service) => new Service(address, grpc.credentials.createInsecure()),
  );
  const [state, adapterState] = stubs.map((stub) =>
    Object.fromEntries(
      Object.values(stub.constructor.service)
        .filter((method) => !method.responseStream)
        .map(({ originalName: name }) => [
          name,
          (request) => send(promisify(stub[name]).bind(stub), { namespace, ...request }, headers),
        ]),
    ),
  );
  return { state, adapterState, close: () => stubs.forEach((stub) => stub.close()) };
}

async function send(call, request, headers) {
  // One id for all attempts, so that a write whose reply was lost gets its first answer. Reads ignore it.
  const message = { requestId: randomUUID(), ...request };
  const deadline = Date.now() + TIMEOUT_MS;
  for (let pause = 20; ; pause = Math.min(pause * 2, 500)) {
    try {
      return await call(message, headers, { deadline: Math.min(Date.now() + ATTEMPT_MS, deadline) });
    } catch (failure) {
      if (!RETRIED.includes(failure.code) || Date.now() + pause >= deadline) throw new StatewellError(failure);
    }
    await sleep(pause * (0.5 + Math.random() / 2));
  }
}
