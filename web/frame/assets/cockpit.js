// Pages work without this script. It reads these attributes:
//   data-copy="TEXT"     a button that copies
//   data-confirm="TEXT"  a form or a button that asks first
//   data-key="e"         a key that follows this link or focuses this field
//   data-row             a link that j and k stop at
//   data-autosubmit      a field that sends its form when it changes
//   data-address="URL"   what a reload should ask for, in place of a POST

const visible = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.offsetParent);

async function copy(button) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(button.dataset.copy);
  } else {
    // Plain HTTP has no clipboard API.
    document.addEventListener("copy", (event) => {
      event.clipboardData.setData("text/plain", button.dataset.copy);
      event.preventDefault();
    }, { once: true });
    document.execCommand("copy");
  }
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (menu === except) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

function moveRow(step) {
  const rows = visible("[data-row]");
  const at = rows.indexOf(document.activeElement);
  rows[Math.max(0, Math.min(rows.length - 1, at + step))]?.focus();
}

function shortcut(key) {
  if (key === "j" || key === "k") return () => moveRow(key === "j" ? 1 : -1);
  if (key === "?") return () => document.getElementById("keys")?.togglePopover();
  const target = visible("[data-key]").findLast((element) => element.dataset.key === key)
    ?? visible(".masthead .tabs a")[Number(key) - 1];
  return target && (() => (target.matches("input, textarea") ? target.focus() : target.click()));
}

document.addEventListener("click", (event) => {
  closeMenus(event.target.closest("details.menu"));
  const button = event.target.closest("[data-copy]");
  if (button) copy(button);
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-autosubmit]")) event.target.form.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, textarea, select");
  if (event.key === "Escape") {
    closeMenus();
    field?.blur();
  } else if (field && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    field.form?.requestSubmit(field.form.querySelector("button.primary"));
  } else if (!field && !event.ctrlKey && !event.metaKey && !event.altKey) {
    const act = shortcut(event.key);
    if (!act) return;
    event.preventDefault();
    act();
  }
});

const address = document.querySelector("[data-address]");
if (address) history.replaceState(null, "", address.dataset.address);

// On a phone, the current tab may be off the edge.
function showCurrentTabs() {
  for (const current of document.querySelectorAll(".tabs [aria-current], .sidenav [aria-current]")) {
    current.parentElement.scrollLeft = current.offsetLeft + (current.offsetWidth - current.parentElement.clientWidth) / 2;
  }
}
showCurrentTabs();
addEventListener("resize", showCurrentTabs);
