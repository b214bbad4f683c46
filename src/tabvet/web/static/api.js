// Talking to the server.

const token = new URLSearchParams(location.search).get("token");
const GONE = "The app has stopped. Start it again with `tabvet ui`, and open the new address.";
const POLL_MS = 250;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const options = { method, headers, body: body && JSON.stringify(body) };
  const response = await fetch(`/api${path}`, options).catch(() => {
    throw new Refusal(GONE, 0);
  });
  const reply = await response.json();
  if (!response.ok) throw new Refusal(reply.error, response.status);
  return reply;
}

/** The calls about one table. */
export function tableApi(id) {
  const base = `/tables/${encodeURIComponent(id)}`;
  const get = (path) => call("GET", base + path);
  return {
    get,
    post: (path, body) => call("POST", base + path, body),
    put: (path, body) => call("PUT", base + path, body),
    download: (what) => `/api${base}/download?${new URLSearchParams({ what, token })}`,

    /** Tell `listener` how far the server is, until `work` is done. */
    async watching(work, listener) {
      let done = false;
      const timer = setInterval(async () => {
        const { progress } = await get("/progress").catch(() => ({}));
        if (progress && !done) listener(progress);
      }, POLL_MS);
      try {
        return await work;
      } finally {
        done = true;
        clearInterval(timer);
      }
    },
  };
}

/** Unlike `fetch`, XMLHttpRequest tells how much has been sent. */
export function upload(file, listener) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `/api/uploads?${new URLSearchParams({ name: file.name })}`);
    request.setRequestHeader("Authorization", `Bearer ${token}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => listener({ done: loaded, total });
    request.onerror = () =>
      reject(
        new Refusal(`${file.name} was not sent. It may be a folder, or the app has stopped.`, 0),
      );
    request.onload = () =>
      request.status === 200
        ? resolve(request.response)
        : reject(new Refusal(request.response.error, request.status));
    request.send(file);
  });
}
