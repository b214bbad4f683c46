// Starts the app, and moves between the start page and a table.

import { call, upload } from "./api.js";
import { fill, h, icon, notice, waiting } from "./dom.js";
import { home } from "./home.js";
import { TablePage } from "./table.js";
import { complain, toast } from "./toast.js";

const [bar, stage] = ["bar", "stage"].map((id) => document.getElementById(id));
const place = () => new URLSearchParams(location.search);
let workspace;
let page;

function go(table) {
  history.pushState(null, "", `?${new URLSearchParams({ token: place().get("token"), table })}`);
  return show();
}

async function show() {
  try {
    workspace = await call("GET", "/workspace");
  } catch (error) {
    fill(
      stage,
      notice(
        "warning",
        "The workspace cannot be opened",
        error.message,
        h("button", { onclick: show }, "Try again"),
      ),
    );
    return;
  } finally {
    page?.close();
    page = null;
  }
  const id = place().get("table") ?? workspace.start;
  const brand = h(
    "button.brand",
    { onclick: () => go(""), title: "All tables" },
    h("img", { src: "/static/logo.svg", alt: "" }),
    "tabvet",
  );
  if (id)
    page = new TablePage(
      id,
      workspace.tables.find((table) => table.id === id),
      () => workspace.auto_scan,
    );
  else document.title = "tabvet";
  fill(bar, brand, page?.heading, shield());
  fill(stage, page?.element ?? home(workspace, { open: go, take, refresh: show }));
  await page?.open();
}

function shield() {
  const label = h("span");
  const button = h(
    "button.shield",
    { role: "switch", "aria-label": "Scan automatically" },
    icon("shield"),
    label,
  );
  const draw = () => {
    button.ariaChecked = workspace.auto_scan;
    button.title = workspace.auto_scan
      ? "Each table is scanned as it opens"
      : "Tables are scanned only when you ask";
    fill(label, `Auto-scan ${workspace.auto_scan ? "on" : "off"}`);
  };
  button.onclick = async () => {
    workspace = await call("PUT", "/settings", { auto_scan: !workspace.auto_scan });
    draw();
  };
  draw();
  return button;
}

async function take(files) {
  if (!files.length) return;
  if (files.length > 1) return toast("Drop one file at a time.");
  const [file] = files;
  if (file.size > workspace.upload_limit) {
    const advice = "Name it on the command line instead: tabvet ui FILE";
    throw new Error(
      `${file.name} is over the limit of ${workspace.upload_limit / 1e6} MB. ${advice}`,
    );
  }
  const wait = waiting(`Taking in ${file.name}`);
  const veil = document.body.appendChild(h(".veil", null, wait));
  const kept = await upload(file, wait.update).finally(() => veil.remove());
  await go(kept.id);
}

function acceptDrops() {
  const veil = h(".veil.dropping", null, notice("upload", "Drop it to see what is wrong"));
  veil.ondragleave = () => veil.remove();
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (!veil.isConnected) document.body.append(veil);
  });
  addEventListener("drop", (event) => {
    event.preventDefault();
    veil.remove();
    take([...event.dataTransfer.files]);
  });
}

// Whatever goes wrong, and has no better place to be shown, becomes a toast.
addEventListener("unhandledrejection", (event) => complain(event.reason));
addEventListener(
  "popstate",
  () => (place().get("table") ?? workspace?.start) !== page?.id && show(),
);
acceptDrops();
show();
