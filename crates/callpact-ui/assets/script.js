// Every page works without this. It adds the check while typing, and the shortcuts. The server does the checking.
const PAUSE_MILLISECONDS = 200;
const CONTROLS = "input:not([type=hidden]), textarea, select";
const byId = (id) => document.getElementById(id);
const form = byId("editor")?.closest("form");

/** Counts edits, so that an answer about an older state of the form is not used. */
let edits = 0;
let timer;
/** What the buttons and menus that change the form's shape have asked for, in order. */
const rebuilds = [];

/** The editor as the server makes it of the form, or nothing if the form has changed meanwhile. */
async function askServer(action) {
  const editsBefore = edits;
  const body = new URLSearchParams(new FormData(form));
  body.set("do", action);
  body.set("part", "editor");
  const response = await fetch(form.action, { method: "POST", body });
  const editor = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("editor");
  if (!editor) throw new Error(`The server answered with status ${response.status}.`);
  return editsBefore === edits ? editor : undefined;
}

/** Copies the server's remarks into the form, and leaves the controls and the caret alone. */
function showRemarks(editor) {
  for (const remark of form.querySelectorAll("[data-live]")) {
    const fresh = editor.ownerDocument.getElementById(remark.id);
    if (!fresh?.isEqualNode(remark)) remark.replaceChildren(...(fresh?.childNodes ?? []));
    byId(remark.id.replace("problem-", "value-"))?.setAttribute("aria-invalid", remark.matches(".problem:not(:empty)"));
  }
}

async function check() {
  const editor = await askServer("check");
  if (editor) showRemarks(editor);
}

async function rebuild(action) {
  if (rebuilds.push(action) > 1) return;
  while (rebuilds.length > 0) {
    const editor = await askServer(rebuilds[0]);
    if (!editor) continue;
    const focused = document.activeElement;
    const [start, end] = [focused.selectionStart, focused.selectionEnd];
    byId("editor").replaceWith(editor);
    rebuilds.shift();
    edits += 1;
    if (focused.isConnected && focused !== document.body) continue;
    const changed = byId(editor.dataset.focus) ?? byId("fields");
    const control = byId(focused.id) ?? changed.querySelector(CONTROLS) ?? changed.querySelector("button") ?? changed;
    control.focus();
    if (control.id === focused.id && typeof start === "number") control.setSelectionRange(start, end);
  }
}

function showFailure() {
  rebuilds.length = 0;
  byId("verdict").textContent = "This could not be checked. Is callpact ui still running?";
}

form?.addEventListener("input", ({ target }) => {
  if (!target.closest("#editor")) return;
  edits += 1;
  clearTimeout(timer);
  if ("rebuilds" in target.dataset) rebuild("check").catch(showFailure);
  else timer = setTimeout(() => check().catch(showFailure), PAUSE_MILLISECONDS);
});

form?.addEventListener("submit", (event) => {
  if (!event.submitter || !("rebuilds" in event.submitter.dataset)) return;
  event.preventDefault();
  // A second press names a field of the old form. After "Remove", that would be the next item.
  if (rebuilds.every((action) => action === "check")) rebuild(event.submitter.value).catch(showFailure);
});

function focusNeighbour(elements, step) {
  const index = elements.indexOf(document.activeElement);
  elements[index < 0 ? 0 : index + step]?.focus();
}

// A chart is one stop for the Tab key, and the arrow keys move through its days.
for (const chart of document.querySelectorAll(".columns")) {
  const days = [...chart.querySelectorAll("a")];
  for (const day of days.slice(0, -1)) day.tabIndex = -1;
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) focusNeighbour(days, step);
  });
}

const rows = () => [...document.querySelectorAll("[data-row]")];
const fields = () => byId("fields");
const shortcuts = {
  j: () => focusNeighbour(rows(), 1),
  k: () => focusNeighbour(rows(), -1),
  n: () => document.querySelector("a[rel=next]")?.click(),
  e: () => (fields()?.querySelector("[aria-invalid=true]") ?? fields()?.querySelector(CONTROLS))?.focus(),
};

document.addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.target.closest("a")) {
    event.preventDefault();
    document.querySelector("[data-saves]")?.click();
  } else if (event.key === "Escape" && event.target.matches(CONTROLS)) {
    event.target.blur();
  } else if (!hasModifier && !event.target.matches(CONTROLS) && Object.hasOwn(shortcuts, event.key)) {
    event.preventDefault();
    shortcuts[event.key]();
  }
});
