import { lazy, Suspense, useState } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, NavLink, Outlet, Route, Routes } from "react-router";
import { Detail, Tasks, type Task } from "./pages/Tasks";

const Settings = lazy(() => import("./pages/Settings"));
const PAGES = [
  { to: "/", title: "Tasks" },
  { to: "/settings", title: "Settings" },
];

function Layout() {
  return (
    <>
      <nav>
        {PAGES.map(({ to, title }) => (
          <NavLink key={to} to={to}>{title}</NavLink>
        ))}
      </nav>
      <Suspense fallback="Loading"><Outlet /></Suspense>
    </>
  );
}

function App() {
  const [tasks, setTasks] = useState<Task[]>([]);
  return (
    <Routes>
      <Route element={<Layout />}>
        <Route index element={<Tasks tasks={tasks} setTasks={setTasks} />} />
        <Route path="tasks/:number" element={<Detail tasks={tasks} />} />
        <Route path="settings" element={<Settings />} />
      </Route>
    </Routes>
  );
}

createRoot(document.getElementById("root")!).render(<BrowserRouter><App /></BrowserRouter>);
