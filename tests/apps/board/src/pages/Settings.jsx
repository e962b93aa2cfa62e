import { useState } from "react";
import { Field } from "../Field";

const post = (path, body) => fetch(path, { method: "POST", body });

export default function Settings() {
  const [name, setName] = useState("");
  const [status, setStatus] = useState("");
  const [isDark, setDark] = useState(false);
  const [action] = useState("Erase everything");
  return (
    <main>
      <Field label="Display name" value={name} onChange={(event) => setName(event.target.value)} />
      <button onClick={() => post("/api/name", name).then(() => setTimeout(() => setStatus("Saved"), 600))}>Save &amp; close</button>
      <button id="theme" onClick={() => setDark(!isDark)}>{isDark ? "Go light" : "Go dark"}</button>
      <button id="extra" onClick={() => post("/api/erase")}>{action}</button>
      <form onSubmit={(event) => { event.preventDefault(); post("/api/close"); }}>
        <input placeholder="Reason" />
        <input type="submit" value="Remove account" />
      </form>
      <p>{status}</p>
    </main>
  );
}
