// Calls to the robot. /openapi.json describes them.

const token = new URLSearchParams(location.search).get("token") ?? "";
const POLL_LIMIT_MS = 30_000; // The robot answers a waiting call within 20 s.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Returns the address of a picture or a download, which cannot send the token in a header. */
export function address(path, query = {}) {
  return `api/${path}?${new URLSearchParams({ ...query, token })}`;
}

/** Returns the reply's JSON. `body` is an object or a file. Throws a `Refusal`, with status 0 if offline. */
export async function call(method, path, body, signal) {
  const isFile = body instanceof Blob;
  const headers = {
    Authorization: `Bearer ${encodeURIComponent(token)}`,
    "Content-Type": isFile ? "application/octet-stream" : "application/json",
  };
  let reply, content;
  try {
    reply = await fetch(`api/${path}`, { method, headers, signal, body: isFile ? body : JSON.stringify(body) });
    content = await reply.json();
  } catch {
    throw new Refusal(0, "The robot does not answer. Check the connection, and try again.");
  }
  if (!reply.ok) throw new Refusal(reply.status, content.error);
  return content;
}

export function get(path, query = {}) {
  return call("GET", `${path}?${new URLSearchParams(query)}`, undefined, AbortSignal.timeout(POLL_LIMIT_MS));
}
