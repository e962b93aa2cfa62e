import { useState } from "react";
import { useParams } from "react-router";
import { Field } from "../Field";

export type Task = { title: string; priority: string; done: boolean };

export function Tasks({ tasks, setTasks }: { tasks: Task[]; setTasks: (tasks: Task[]) => void }) {
  const [title, setTitle] = useState("");
  const [priority, setPriority] = useState("Low");
  const change = (task: Task, to: Partial<Task>) => setTasks(tasks.map((it) => (it === task ? { ...it, ...to } : it)));
  return (
    <main>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          setTasks([...tasks, { title, priority, done: false }]);
          setTitle("");
        }}
      >
        <Field label="Title" value={title} onChange={(event) => setTitle(event.target.value)} />
        <label>
          Priority
          <select value={priority} onChange={(event) => setPriority(event.target.value)}>
            {["Low", "High"].map((level) => <option key={level}>{level}</option>)}
          </select>
        </label>
        <button disabled={!title}>
          Add task
        </button>
      </form>
      <ul>
        {tasks.map((task) => (
          <li key={task.title}>
            {task.title} ({task.priority})
            <input type="checkbox" aria-label={`Finish ${task.title}`} checked={task.done} onChange={() => change(task, { done: !task.done })} />
            <button onClick={() => change(task, { priority: "Urgent" })}>Escalate</button>
            <button aria-label={`Delete ${task.title}`} onClick={() => setTasks(tasks.filter((it) => it !== task))}>×</button>
          </li>
        ))}
      </ul>
      <p>{tasks.filter((task) => !task.done).length} open</p>
    </main>
  );
}

export const Detail = ({ tasks }: { tasks: Task[] }) => <h1>Task: {tasks[Number(useParams().number) - 1]?.title}</h1>;
