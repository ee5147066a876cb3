// Keeps the timeline's first page live. Each request names the last event that
// the page covers, so a failure or a pause leaves no gap and no repeat.
//
// A browser has only six connections to a server. So only the tab that holds a
// lock lets the server keep its request waiting; other visible tabs ask now and
// then, and hidden ones not at all.

const POLL = 2000;
const BREATH = 250;
const LONGEST_RETRY = 15000;
const REQUEST_TIMEOUT = 45000;
const MOST_ROWS = 500;

const list = document.querySelector("[data-live]");
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const visibilityChange = (signal) => new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true, signal }));

function report(text, tone) {
  const badge = document.getElementById("live");
  if (badge.textContent !== text) Object.assign(badge, { textContent: text, className: `badge ${tone}`, hidden: false });
}

// Returns an update, or { ended } when asking again is of no use.
async function ask(wait) {
  const url = new URL(list.dataset.live, location);
  url.searchParams.set("after", list.dataset.through);
  if (wait) url.searchParams.set("wait", "1");
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), REQUEST_TIMEOUT);
  visibilityChange(request.signal).then(() => request.abort());
  try {
    const response = await fetch(url, { redirect: "manual", signal: request.signal });
    if (response.type === "opaqueredirect") return { ended: "Signed out" };
    if (response.status >= 400 && response.status < 500 && response.status !== 429) return { ended: "Stopped: reload the page" };
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
    request.abort();
  }
}

function askInTurn() {
  if (!navigator.locks || !list.dataset.connected) return ask(false).then((update) => [update, false]);
  return navigator.locks.request("gitshelf-live", { ifAvailable: true }, async (lock) => [await ask(Boolean(lock)), Boolean(lock)]);
}

// The server made this HTML, and escaped it as it does a page.
function show(update) {
  const arrived = document.createElement("template");
  arrived.innerHTML = update.rows;
  for (const row of arrived.content.children) row.classList.add("arrived");
  list.prepend(arrived.content);
  document.getElementById("chart").innerHTML = update.chart;
  document.getElementById("no-events")?.remove();
  if (list.children.length > MOST_ROWS) dropOldest();
}

function dropOldest() {
  const older = new URL(location);
  older.searchParams.set("after", list.children[MOST_ROWS].dataset.seq);
  while (list.children.length > MOST_ROWS) list.lastElementChild.remove();
  const pager = Object.assign(document.createElement("nav"), { className: "pager" });
  pager.append(Object.assign(document.createElement("a"), { className: "button", rel: "next", href: older, textContent: "Next page" }));
  document.getElementById("older").replaceChildren(pager);
}

async function follow() {
  for (let retry = POLL; ;) {
    while (document.hidden) await visibilityChange();
    const [update, waited] = await askInTurn();
    if (update?.ended) return report(update.ended, "bad");
    if (update?.replaced) return location.reload();
    if (update && !update.stopping) {
      if (update.rows) show(update);
      Object.assign(list.dataset, { through: update.through, connected: "yes" });
      report("Live", "ok");
      retry = POLL;
      await sleep(waited || update.more ? BREATH : POLL);
    } else if (!document.hidden) {
      delete list.dataset.connected;
      report("Reconnecting", "warn");
      await sleep(retry);
      retry = Math.min(retry * 2, LONGEST_RETRY);
    }
  }
}

// A page that stays open must not say "just now" for good.
function ageTimes() {
  const words = new Intl.RelativeTimeFormat("en");
  for (const time of list.querySelectorAll("time")) {
    const minutes = Math.floor((Date.now() - Date.parse(time.dateTime)) / 60000);
    const [size, unit] = [[1440, "day"], [60, "hour"], [1, "minute"]].find(([size]) => minutes >= size) ?? [];
    if (unit && minutes <= 30 * 1440) time.textContent = words.format(-Math.round(minutes / size), unit);
  }
}

if (list) {
  follow();
  setInterval(ageTimes, 60000);
}
