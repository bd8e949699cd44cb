// Every page works without this script. It adds local times, live updates, and guards against a slip of the finger.

const URGENT_SECONDS = 15 * 60;
const SETTLE_MILLISECONDS = 1000;
const SLOWEST_REFRESH_SECONDS = 10;

const page = document.getElementById("page");
const language = document.documentElement.lang;

// Times

const relative = new Intl.RelativeTimeFormat(language);
const formats = {
  clock: new Intl.DateTimeFormat(language, { timeStyle: "medium", hourCycle: "h23" }),
  date: new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" }),
  short: new Intl.DateTimeFormat(language, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
};

function showTimes(selector) {
  for (const time of document.querySelectorAll(selector)) {
    const date = new Date(time.dateTime.replace(" ", "T"));
    const seconds = (date - Date.now()) / 1000;
    const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, size]) => Math.abs(seconds) >= 2 * size) ?? ["second", 1];
    const text = formats[time.dataset.style]?.format(date) ?? relative.format(Math.round(seconds / size), unit);
    if (time.textContent !== text) time.textContent = text;
    time.title ||= formats.date.format(date);
    time.closest(".deadline")?.classList.toggle("urgent", seconds < URGENT_SECONDS);
  }
}

// Live updates. The server draws the page again, and only the items of a `data-list` that differ are replaced.

const drawnAs = new WeakMap();

function remember(list) {
  for (const item of list.children) {
    if ("list" in item.dataset) remember(item);
    else drawnAs.set(item, item.outerHTML.replaceAll(/name="proof" value="[^"]*"/g, ""));
  }
}

function isInUse(item) {
  const fields = [...item.querySelectorAll("textarea, input:not([type=hidden])")];
  return item.querySelector(":popover-open, select:focus") || fields.some((field) => field.value !== field.defaultValue || field.matches(":focus"));
}

function merge(list, fresh) {
  const wanted = new Set([...fresh.children].map((item) => item.id));
  const present = new Map([...list.children].map((item) => [item.id, item]));
  for (const item of [...list.children]) if (!item.id || !wanted.has(item.id)) item.remove();
  let previous = null;
  for (let item of [...fresh.children]) {
    const old = item.id && present.get(item.id);
    if (old && "list" in old.dataset) merge(old, item);
    if (old && ("list" in old.dataset || drawnAs.get(old) === drawnAs.get(item) || isInUse(old))) item = old;
    else if (old) replace(old, item);
    const next = previous ? previous.nextElementSibling : list.firstElementChild;
    if (next !== item) list.insertBefore(item, next);
    previous = item;
  }
}

function replace(old, item) {
  const controls = (parent) => [...parent.querySelectorAll("a, button, summary")];
  const focused = controls(old).indexOf(document.activeElement);
  const details = item.querySelectorAll("details");
  old.querySelectorAll("details").forEach((each, index) => details[index]?.toggleAttribute("open", each.open));
  old.replaceWith(item);
  const twin = controls(item)[focused];
  if (twin && twin.textContent === controls(old)[focused].textContent) twin.focus({ preventScroll: true });
}

const settling = new WeakMap();

/** A button that has just appeared or moved ignores clicks for a moment, since they were meant for something else. */
function settle(button) {
  button.ariaDisabled = "true";
  clearTimeout(settling.get(button));
  settling.set(button, setTimeout(() => (button.ariaDisabled = null), SETTLE_MILLISECONDS));
}

function steadily(change) {
  const places = () => new Map([...page.querySelectorAll("form[method=post] button")].map((button) => [button, button.getBoundingClientRect().top]));
  const before = places();
  change();
  for (const [button, top] of places()) if (!(Math.abs(top - before.get(button)) < 4)) settle(button);
}

async function refresh() {
  const response = await fetch(location.href, { headers: { "Checkrein-Refresh": "1" } }).catch(() => null);
  if (response?.status === 401 && !isInUse(document)) return location.reload(); // The provider may renew the token.
  const text = response?.ok && (await response.text().catch(() => null));
  const fresh = text && new DOMParser().parseFromString(text, "text/html");
  const freshPage = fresh && fresh.getElementById("page");
  steadily(() => {
    document.getElementById("signed-out").hidden = response?.status !== 401;
    document.getElementById("offline").hidden = Boolean(freshPage) || response?.status === 401;
    if (!freshPage) return;
    remember(freshPage);
    merge(page, freshPage);
    showTimes("time");
    document.title = fresh.title;
    page.dataset.live = freshPage.dataset.live ?? "";
  });
}

async function stayLive() {
  while (page.dataset.live) {
    const seconds = document.hidden ? SLOWEST_REFRESH_SECONDS : Number(page.dataset.live);
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    await refresh();
  }
}

// Forms

addEventListener("submit", (event) => {
  if (event.target.ariaBusy || event.submitter?.ariaDisabled) event.preventDefault();
  else event.target.ariaBusy = "true";
});

// A tap beside a sheet closes it, and must not also press what lies behind.
let isDismissing = false;
addEventListener("pointerdown", (event) => (isDismissing = document.querySelector(":popover-open")?.contains(event.target) === false), true);
addEventListener("click", (event) => isDismissing && event.detail && event.preventDefault(), true);

addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

/** A link may carry a token in its fragment. Away from this machine it could be a stranger's, so it only fills the form. */
function takeTokenFromLink() {
  const field = document.getElementById("token");
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!field || !token) return;
  history.replaceState(null, "", location.pathname + location.search);
  field.value = token;
  if (["127.0.0.1", "localhost", "[::1]"].includes(location.hostname)) field.form.requestSubmit();
}

function searchFurther() {
  const link = document.querySelector("#further a");
  if (link) location.replace(link.href);
}

remember(page);
// A click that has led here may be a double one, and its second half must not decide whichever card lies beneath.
if (location.pathname === "/" || document.getElementById("notice")) page.querySelectorAll(".card form button").forEach(settle);
showTimes("time");
setInterval(showTimes, 1000, "time[data-style=relative]");
addEventListener("hashchange", takeTokenFromLink);
takeTokenFromLink();
searchFurther();
stayLive();
