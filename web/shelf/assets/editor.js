// Keeps typed text across a reload and Back, asks before unsaved text is left,
// and leads to the marks of a conflict.

const form = document.querySelector("form#editor");
const draftPrefix = "draft ";

// The text is kept with the commit that it started from. On a later one it would
// undo what others wrote since, which is why the browser must not restore it itself.
const draftFields = ["path", "content", "message", "base", "merged", "item"];

// Whether Save was pressed on the text as it is now. Only then may a draft name this
// page's edit, since a copy of an earlier text would undo the save: see resume.go.
let saved = false;

function savesOfText() {
  const { saves, edit } = form.elements;
  return saved ? `${saves.value} ${edit.value}` : saves.value;
}

// A page that is typed in after its save goes on as a new edit.
function leaveSave() {
  if (!saved) return;
  form.elements.saves.value = savesOfText();
  form.elements.edit.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  saved = false;
}

// A draft belongs to one entry of the tab's history. Marking the entry also makes
// a reload ask for the editor, where it would have sent a preview's form again.
function keepDraft() {
  if (!history.state?.draft) history.replaceState({ draft: draftPrefix + form.elements.submission.value }, "");
  const key = history.state.draft;
  const fields = Object.fromEntries(draftFields.map((name) => [name, form.elements[name]?.value]));
  const draft = JSON.stringify({ ...fields, saves: savesOfText() });
  if (store(key, draft)) return;
  for (const old of Object.keys(sessionStorage)) {
    if (old.startsWith(draftPrefix)) sessionStorage.removeItem(old);
  }
  store(key, draft);
}

function store(key, draft) {
  try {
    sessionStorage.setItem(key, draft);
    return true;
  } catch {
    return false; // The storage is full.
  }
}

// restoreDraft reports whether the text now differs from the server's.
function restoreDraft() {
  const draft = JSON.parse(sessionStorage.getItem(history.state?.draft ?? "")) ?? {};
  for (const [name, value] of Object.entries(draft)) form.elements[name].value = value;
  return form.elements.content.value !== form.elements.content.defaultValue;
}

function showLine(number) {
  const text = form.elements.content;
  const above = text.value.split("\n").slice(0, number - 1).map((line) => line + "\n").join("");
  // Long lines wrap, so only a copy of the field can tell how far down the line is.
  const copy = text.cloneNode();
  copy.value = above;
  Object.assign(copy.style, { position: "absolute", visibility: "hidden", height: "0", width: `${text.offsetWidth}px` });
  text.after(copy);
  const top = copy.scrollHeight;
  copy.remove();
  text.focus({ preventScroll: true });
  text.setSelectionRange(above.length, above.length);
  text.scrollTop = top - text.clientHeight / 3;
}

if (form) {
  const sent = "unsaved" in form.dataset;
  let unsaved = sent;
  form.addEventListener("input", () => {
    unsaved = true;
    leaveSave();
  });
  form.addEventListener("submit", (event) => {
    unsaved = false;
    saved ||= event.submitter?.value !== "preview";
    if (history.state?.draft) keepDraft();
  });
  addEventListener("beforeunload", (event) => {
    if (unsaved) event.preventDefault();
  });

  const path = form.elements.path;
  path?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
    event.preventDefault();
    form.elements.content.focus();
  });

  const marks = [...document.querySelectorAll("[data-line]")];
  for (const mark of marks) mark.addEventListener("click", () => showLine(mark.dataset.line));
  if (marks.length > 0) showLine(marks[0].dataset.line);

  if (sent) keepDraft();
  else unsaved = restoreDraft();
  form.addEventListener("input", keepDraft);
  path?.setSelectionRange(path.value.length, path.value.length);
}
