// A link's secret is in the fragment, which reaches no log. It takes a click to
// use it: a preview must not spend it, nor another site sign a browser in unasked.
const form = document.getElementById("link");

function takeSecret() {
  if (!location.hash) return;
  form.elements.secret.value = location.hash.slice(1);
  form.querySelector(".field").hidden = true;
  form.querySelector("button").focus();
  history.replaceState(null, "", location.pathname + location.search);
}

if (form) {
  takeSecret();
  addEventListener("hashchange", takeSecret);
}
