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

  // Back and reload restore the typed text, which must come with the commit that it started from.
  if (!path && !unsaved) {
    form.addEventListener("input", () => {
      const here = new URL(location.href);
      here.searchParams.set("base", form.elements.base.value);
      history.replaceState(history.state, "", here);
    }, { once: true });
  }
}
