// Asks before a page with unsaved text is left.

const form = document.querySelector("form#editor");
if (form) {
  let unsaved = "unsaved" in form.dataset;
  form.addEventListener("input", () => { unsaved = true; });
  form.addEventListener("submit", () => { unsaved = false; });
  addEventListener("beforeunload", (event) => {
    if (unsaved) event.preventDefault();
  });
  const path = form.elements.path;
  path?.setSelectionRange(path.value.length, path.value.length);
}
