// Speaks to the console's process.

const slot = document.querySelector("meta[name=key]");
if (slot.content) {
  localStorage.setItem("key", slot.content);
  history.replaceState(null, "", "/");
}
slot.remove();

export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function send(action, parameters = {}) {
  let response;
  try {
    response = await fetch(`/api/${action}`, {
      method: "POST",
      headers: { "content-type": "application/json", "x-pcmcp-key": localStorage.getItem("key") ?? "" },
      body: JSON.stringify(parameters),
    });
  } catch {
    throw new Failure("The console is not running. Start it again with: pcmcp console");
  }
  if (!response.ok) throw new Failure((await response.json()).error, response.status);
  return response;
}

export const ask = async (action, parameters) => (await send(action, parameters)).json();

export async function* lines(action) {
  const reader = (await send(action)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const whole = (rest + piece.value).split("\n");
    rest = whole.pop();
    yield* whole.map((line) => JSON.parse(line));
  }
}
