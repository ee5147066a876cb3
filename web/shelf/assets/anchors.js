// Finds what the address names after its "#", which the server never sees: lines
// such as L1500 or L10-L20, and a document's own anchors, whose ids have a prefix.

function showLines(first, last) {
  const line = document.getElementById(`L${first}`);
  if (!line) {
    // The server knows which page has it.
    const there = new URL(location.href);
    there.searchParams.set("line", first);
    location.replace(there);
    return;
  }
  for (let row = first; row <= last; row++) {
    document.getElementById(`L${row}`)?.classList.add("picked");
  }
  if (last > first) line.scrollIntoView();
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function showTarget() {
  for (const row of document.querySelectorAll(".source > .picked")) row.classList.remove("picked");
  const name = decoded(location.hash.slice(1));
  const count = Number(document.querySelector("[data-lines]")?.dataset.lines ?? 0);
  const [, first, last = first] = name.match(/^L([1-9]\d*)(?:-L(\d+))?$/) ?? [];
  const anchor = `user-content-${name.toLowerCase()}`;
  if (Number(first) <= count) {
    showLines(Number(first), Math.min(Number(last), count));
  } else if (name && document.getElementById(anchor) && !document.getElementById(name)) {
    location.replace(`#${encodeURIComponent(anchor)}`);
  }
}

showTarget();
addEventListener("hashchange", showTarget);
