/** A refusal by the daemon, or with status 0 no answer at all. */
export class ApiError extends Error {
  constructor(status, error) {
    super(error.message);
    Object.assign(this, { status, code: error.code });
  }
}

/** Tags a template so that each value stays inside its own path segment or query value. */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export async function call(method, route, body) {
  let response, reply;
  try {
    response = await fetch(`/api/v1/${route}`, {
      method,
      headers: body ? { "Content-Type": "application/json" } : {},
      body: body && JSON.stringify(body),
    });
    reply = await response.json();
  } catch {
    throw new ApiError(0, { message: "Latch cannot be reached" });
  }
  if (!response.ok) throw new ApiError(response.status, reply.error ?? { message: response.statusText });
  return reply;
}

export const get = (route) => call("GET", route);
export const post = (route, body = {}) => call("POST", route, body);
export const remove = (route) => call("DELETE", route);

/** Every page of a list. */
export async function getAll(name) {
  const items = [];
  let next = null;
  do {
    const page = await get(`${name}?limit=250${next === null ? "" : path`&after=${next}`}`);
    items.push(...page[name]);
    next = page.next;
  } while (next !== null);
  return items;
}

export const send = (device, message, values) => post(path`devices/${device}/messages/${message}`, values);

/** Wraps `work` so that calls made while it runs fold into one more run, and replies cannot overtake each other. */
export function serial(work) {
  let running = false, again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}
